#pragma once

#include <deque>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "stablehlo/builder/builder.h"

// Integers that may not be known until the program is called: the sizes of its inputs, and what follows from them.
// Each is kept as a polynomial over unknowns, so that `batch * length * 384 / (batch * length * 32)` is the number 12.
namespace canter::formula {

class Expr;
class SizeTable;

// A number, or an entry of a SizeTable. Arithmetic wraps, as that of i64 does. A condition is 0 or 1.
class Size {
 public:
  Size(int64_t value = 0) : value_(value) {}

  bool is_static() const { return table_ == nullptr; }
  // Of a static size.
  int64_t value() const { return value_; }
  // Whether the two are certainly equal.
  friend bool operator==(Size, Size) = default;
  bool never_negative() const;
  // False once the region that computes it has ended.
  bool is_in_scope() const;
  // The name that an input gave it; may be empty.
  std::string_view name() const;

  friend Size operator+(Size a, Size b);
  friend Size operator*(Size a, Size b);
  // Rounds toward zero.
  friend Size operator/(Size a, Size b);
  friend Size is_less(Size a, Size b);
  friend Size is_equal(Size a, Size b);
  friend Size choose(Size condition, Size if_true, Size if_false);
  // The size of two dimensions that NumPy's rule joins. Refuses numbers that cannot be joined.
  friend Size broadcast(Size a, Size b);

 private:
  friend class SizeTable;
  Size(SizeTable* table, int64_t entry) : table_(table), value_(entry) {}

  SizeTable* table_ = nullptr;
  int64_t value_;
};

using Sizes = SmallVector<Size, 4>;
using SizesView = std::span<const Size>;

inline Size operator-(Size a) { return a * -1; }
inline Size operator-(Size a, Size b) { return a + -b; }
inline Size min(Size a, Size b) { return choose(is_less(b, a), b, a); }
inline Size max(Size a, Size b) { return choose(is_less(a, b), b, a); }
// For a positive `b`, and an `a` that is not negative.
inline Size divide_up(Size a, Size b) { return (a + b - 1) / b; }
Size product(SizesView sizes);

bool is_static(SizesView sizes);
Sizes to_sizes(DimsView dims);
// As a type has them: kDynamic for each that is not static.
Dims to_dims(SizesView sizes);
Sizes pick(SizesView sizes, DimsView positions);
// sizes[begin:end]
Sizes part(SizesView sizes, int64_t begin, int64_t end = INT64_MAX);
Sizes join(SizesView first, SizesView second, SizesView third = {});
// NumPy's rule.
Sizes broadcast(SizesView a, SizesView b);
// [2, batch, ?]
std::string to_string(SizesView sizes);

// Interns sizes, and adds the ops that compute each. Those that nothing comes to use are swept at the end.
class SizeTable {
 public:
  // Ops go to wherever `builder` points at the time.
  explicit SizeTable(stablehlo::Builder* const& builder) : builder_(builder) {}

  // A dimension of a tensor.
  Size dimension(stablehlo::Value tensor, int64_t d, std::string_view name = {});
  // An element of a static tensor of integers or booleans.
  Size element(stablehlo::Value tensor, int64_t position);
  // Records that `size` is that of some tensor, and so not negative.
  void note_dimension(Size size);

  stablehlo::Value scalar(Size size);        // tensor<i64>
  stablehlo::Value vector(SizesView sizes);  // tensor<Nxi64>

  // What is computed or learnt inside a region holds only there.
  class Scope {
   public:
    explicit Scope(SizeTable& table);
    Scope(const Scope&) = delete;
    ~Scope();

   private:
    SizeTable& table_;
    size_t keys_, floor_;
  };

 private:
  friend class Size;
  friend Size operator+(Size, Size), operator*(Size, Size), operator/(Size, Size);
  friend Size is_less(Size, Size), is_equal(Size, Size), choose(Size, Size, Size), broadcast(Size, Size);

  enum class Kind : uint8_t {
    kPolynomial,
    kDimension,
    kElement,
    kVector,
    kSum,
    kProduct,
    kQuotient,
    kLess,
    kEqual,
    kChoice,
    kBroadcast,
  };
  // From each sorted list of unknowns, which are entries, to its coefficient, which is not zero.
  using Polynomial = std::map<std::vector<int64_t>, int64_t>;
  using Key = std::pair<Kind, std::vector<int64_t>>;
  struct Entry {
    Polynomial polynomial;
    stablehlo::Value value;
    bool never_negative = false;
    bool is_in_scope = true;
    std::string name;
    std::vector<int64_t> joined;  // For a broadcast, the entries that it joins.
  };

  static SizeTable* of(Size a, Size b) { return a.table_ ? a.table_ : b.table_; }
  static Key key_of(Kind kind, SizesView operands);
  static Key key_of(const Polynomial& polynomial);
  Polynomial polynomial(Size size) const;
  Polynomial difference(Size a, Size b, int64_t extra) const;
  bool never_negative(const Polynomial& polynomial) const;
  Expr formula(Size size);
  // The entry under `key`. If there is none, `emit` computes it; without a polynomial it is a new unknown.
  template <typename Emit>
  Size intern(Key key, bool never_negative, Emit emit, Polynomial polynomial = {});
  template <typename Emit>
  Size intern(Polynomial polynomial, Key otherwise, Emit emit);

  stablehlo::Builder* const& builder_;
  std::deque<Entry> entries_;
  std::map<Key, int64_t> index_;
  std::vector<std::map<Key, int64_t>::iterator> keys_;  // In the order of their making.
  size_t floor_ = 0;                                    // The first entry of the current region.
};

}  // namespace canter::formula
