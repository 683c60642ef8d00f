// Runs every test, or those whose names contain the first argument.
#include <eigenpca/config.hpp>
#include <iostream>

#include "check.hpp"

int main(int argc, char** argv) {
  std::cout << "Running on " << eigenpca::config().isa << std::endl;
  int passed = 0;
  int failed = 0;
  for (const auto& [name, run] : check::tests()) {
    if (argc > 1 && name.find(argv[1]) == std::string::npos) continue;
    try {
      run();
      ++passed;
      continue;
    } catch (const check::Failure& failure) {
      std::cout << "FAILED " << name << ": " << failure.message << std::endl;
    } catch (const std::exception& error) {
      std::cout << "FAILED " << name << " by an exception: " << error.what() << std::endl;
    }
    ++failed;
  }
  std::cout << passed << " passed, " << failed << " failed\n";
  return failed == 0 && passed > 0 ? 0 : 1;
}
