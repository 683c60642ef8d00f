// A small test harness. It has no dependencies, so the tests also cross-compile and run emulated.
#pragma once

#include <cmath>
#include <functional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace check {

struct Failure {
  std::string message;
};

inline std::vector<std::pair<std::string, void (*)()>>& tests() {
  static std::vector<std::pair<std::string, void (*)()>> all;
  return all;
}

template <class... Parts>
[[noreturn]] void fail(const char* file, int line, const Parts&... parts) {
  std::ostringstream text;
  text.precision(17);
  text << file << ":" << line << ": ";
  (text << ... << parts);
  throw Failure{text.str()};
}

template <class Error>
void throws(const char* file, int line, const std::function<void()>& run,
            const std::string& words) {
  try {
    run();
  } catch (const Error& error) {
    if (std::string(error.what()).find(words) != std::string::npos) return;
    fail(file, line, "expected '", words, "' in: ", error.what());
  }
  fail(file, line, "nothing was thrown");
}

}  // namespace check

#define TEST(name)                                                                   \
  static void name();                                                                \
  static const bool name##_added = (check::tests().emplace_back(#name, name), true); \
  static void name()

#define CHECK(...)                                                     \
  do {                                                                 \
    if (!(__VA_ARGS__)) check::fail(__FILE__, __LINE__, #__VA_ARGS__); \
  } while (false)

#define CHECK_NEAR(actual, expected, tolerance)                                                   \
  do {                                                                                            \
    const double got = (actual), wanted = (expected);                                             \
    if (!(std::abs(got - wanted) <= (tolerance)))                                                 \
      check::fail(__FILE__, __LINE__, #actual, " is ", got, ", not within ", (tolerance), " of ", \
                  wanted);                                                                        \
  } while (false)

#define CHECK_THROWS(Error, words, ...) \
  check::throws<Error>(__FILE__, __LINE__, [&] { __VA_ARGS__; }, words)

#define CHECK_REFUSES(words, ...) CHECK_THROWS(std::invalid_argument, words, __VA_ARGS__)
