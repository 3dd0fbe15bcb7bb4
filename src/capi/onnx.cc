// Importing ONNX models.
#include "base/status.h"
#include "canter/graph.h"
#include "capi/handles.h"

canter_error* canter_module_import_onnx(const char* path, const canter_argument* sizes, size_t count,
                                        void (*warn)(void* context, const char* text), void* context,
                                        canter_module** out) {
  using namespace canter;
  using namespace canter::capi;
  return guarded([&] {
    std::map<std::string, int64_t> fixed;
    for (const canter_argument& size : span_of(sizes, count, "sizes")) {
      const std::string name = not_null(size.name, "the name of a size");
      if (size.kind != CANTER_INTEGER || size.integer < 0) {
        throw Error(fmt::format("the size '{}' must be a whole number that is not negative", name));
      }
      fixed[name] = size.integer;
    }
    std::function<void(const std::string&)> report;
    if (warn) report = [=](const std::string& text) { warn(context, text.c_str()); };
    give(out, [&] {
      return canter_module{graph::convert(graph::read_onnx(not_null(path, "path"), fixed, report)).module()};
    });
  });
}
