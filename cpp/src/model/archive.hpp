// The primitives of the model file. Writer and Reader have the same members, so that one function
// describes the layout for both.
#pragma once

#include <cmath>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "base/errors.hpp"
#include "base/numbers.hpp"
#include "eigenpca/options.hpp"

#ifdef __BYTE_ORDER__  // MSVC lacks it, and has only little-endian targets
static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "Model files are little-endian.");
#endif

namespace eigenpca::detail {

/// The version that is written. Every earlier one is read.
constexpr std::uint32_t format_version = 2;

[[noreturn]] inline void damaged(const char* what) {
  refuse("The model file is damaged: ", what, ". Restore it from a copy, or fit the model again.");
}

class Writer {
 public:
  static constexpr bool reads = false;
  static constexpr std::uint32_t version = format_version;
  std::string bytes;

  template <class T>
  void number(const T& value) {
    append(&value, sizeof value);
  }
  template <class T>
  void choice(const T& value, T /*last*/) {
    number(static_cast<std::uint8_t>(value));
  }
  template <class List>
  void list(const List& values) {
    number(static_cast<std::int64_t>(values.size()));
    append(values.data(), values.size() * sizeof(*values.data()));
  }
  /// The length of a list whose items follow, each of `least` bytes or more.
  void count(const Index& value, std::size_t /*least*/) { number(value); }
  void block(const double* data, Index size) { append(data, size * sizeof(double)); }

 private:
  void append(const void* data, std::size_t size) {
    if (size > 0) bytes.append(static_cast<const char*>(data), size);
  }
};

/// It never allocates for more items than the remaining bytes could hold.
class Reader {
 public:
  static constexpr bool reads = true;
  std::string_view bytes;
  std::uint32_t version = format_version;  ///< That of the file.

  template <class T>
  void number(T& value) {
    take(&value, sizeof value);
  }
  template <class T>
  void choice(T& value, T last) {
    std::uint8_t code = 0;
    number(code);
    if (code > static_cast<std::uint8_t>(last)) damaged("a setting has an unknown value");
    value = static_cast<T>(code);
  }
  template <class List>
  void list(List& values) {
    Index size = 0;
    count(size, sizeof(*values.data()));
    values.resize(size);
    take(values.data(), size * sizeof(*values.data()));
  }
  void count(Index& value, std::size_t least) {
    number(value);
    if (value < 0 ||
        static_cast<std::size_t>(value) > bytes.size() / std::max<std::size_t>(least, 1)) {
      damaged("a size exceeds what the file holds");
    }
  }
  void block(double* data, Index size) { take(data, size * sizeof(double)); }

 private:
  void take(void* data, std::size_t size) {
    if (size > bytes.size()) damaged("it ends in the middle of a field");
    if (size > 0) std::memcpy(data, bytes.data(), size);
    bytes.remove_prefix(size);
  }
};

template <class Archive, class O>
void visit_options(Archive& file, O& o) {
  const bool first = file.version == 1;
  file.choice(o.n_components.rule, first ? Components::elbow : Components::parallel);
  file.number(o.n_components.value);
  file.choice(o.svd_solver, Solver::jacobi);
  file.choice(o.missing, Missing::iterative);
  for (auto* flag : {&o.whiten, &o.center}) file.choice(*flag, true);
  file.choice(o.standardize.rule, first ? Standardize::deviation : Standardize::given);
  file.choice(o.all_ratios, true);
  file.number(o.random_state);
  for (auto* value : {&o.tol, &o.ridge}) file.number(*value);
  for (auto* value : {&o.iterated_power, &o.n_oversamples, &o.n_jobs}) file.number(*value);
  if (first) return;
  file.list(o.standardize.divisors);
  for (auto* value : {&o.clip, &o.missing_values, &o.halflife}) file.number(*value);
  file.choice(o.robust, true);
}

}  // namespace eigenpca::detail
