#pragma once

#include "base/portable.hpp"

namespace eigenpca::detail {

template <class Signature>
class FunctionRef;

/// A callable that is borrowed, so that passing it never allocates.
template <class Result, class... Args>
class FunctionRef<Result(Args...)> {
 public:
  template <class Function>
  FunctionRef(const Function& function)
      : function_(&function), call_([](const void* target, Args... args) -> Result {
          return (*static_cast<const Function*>(target))(args...);
        }) {}

  EIGENPCA_INLINE Result operator()(Args... args) const { return call_(function_, args...); }

 private:
  const void* function_;
  Result (*call_)(const void*, Args...);
};

}  // namespace eigenpca::detail
