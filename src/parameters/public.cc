#include "parameters/public.h"

#include "base/public.h"
#include "parameters/archive.h"

namespace canter {

using parameters::Parameter;

struct ParameterAccess {
  static ExternalParameter make(Parameter parameter) { return ExternalParameter(std::move(parameter)); }
  static const Parameter& held(const ExternalParameter& parameter) { return *parameter.parameter_; }
};

ExternalParameter public_parameter(Parameter parameter) { return ParameterAccess::make(std::move(parameter)); }

const Parameter& internal_parameter(const ExternalParameter& parameter) { return ParameterAccess::held(parameter); }

std::vector<Parameter> internal_parameters(const std::vector<ExternalParameter>& all) {
  std::vector<Parameter> inner;
  for (const ExternalParameter& parameter : all) inner.push_back(internal_parameter(parameter));
  return inner;
}

ExternalParameter::ExternalParameter(Parameter parameter)
    : parameter_(std::make_shared<const Parameter>(std::move(parameter))) {}

ExternalParameter::ExternalParameter(std::string key, const Array& value, std::string scope) {
  if (value.element_type() == ElementType::kToken) throw Error("a parameter must be an array, not a token");
  *this = ExternalParameter(Parameter::dense(std::move(scope), std::move(key), to_tensor(value)));
}

ExternalParameter ExternalParameter::encoded(std::string key, const Array& bytes, const std::vector<int64_t>& shape,
                                             std::string_view encoding, std::string scope) {
  const std::optional<Encoding> known = encoding_named(encoding);
  if (!known) throw Error(fmt::format("{} is not an encoding, such as Q8_0", in_quotes(encoding)));
  const auto owner = std::make_shared<Array>(bytes);
  return ExternalParameter(or_throw(
      Parameter::stored(std::move(scope), std::move(key), {ElementType::kF32, Dims(DimsView(shape))}, *known,
                        {owner, static_cast<std::byte*>(bytes.data())}, static_cast<int64_t>(bytes.byte_size()))));
}

const std::string& ExternalParameter::key() const { return parameter_->key; }

const std::string& ExternalParameter::scope() const { return parameter_->scope; }

ExternalParameter ExternalParameter::renamed(std::string key, std::string scope) const {
  Parameter copy = *parameter_;
  copy.key = std::move(key);
  copy.scope = std::move(scope);
  return ExternalParameter(std::move(copy));
}

ElementType ExternalParameter::element_type() const { return parameter_->shape.type; }

std::vector<int64_t> ExternalParameter::shape() const {
  return {parameter_->shape.dims.begin(), parameter_->shape.dims.end()};
}

std::string_view ExternalParameter::encoding() const {
  return parameter_->encoding == Encoding::kDense ? "" : name(parameter_->encoding);
}

size_t ExternalParameter::byte_size() const { return parameter_->size(); }

Array ExternalParameter::bytes() const { return to_array(or_throw(stored_tensor(*parameter_))); }

Array ExternalParameter::array() const { return to_array(or_throw(decode(*parameter_))); }

std::vector<ExternalParameter> load_parameters(const std::filesystem::path& path, std::string scope) {
  const parameters::Archive archive = or_throw(parameters::Archive::open(path, std::move(scope)));
  std::vector<ExternalParameter> all;
  for (const Parameter& parameter : archive.parameters()) all.push_back(public_parameter(parameter));
  return all;
}

void save_parameters(const std::filesystem::path& path, const std::vector<ExternalParameter>& parameters) {
  or_throw(save_archive(path, internal_parameters(parameters)));
}

}  // namespace canter
