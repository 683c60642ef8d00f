#pragma once

#include <optional>

#include "solvers/ritz.hpp"

namespace eigenpca::detail {

/// Guesses at the cost of a Lanczos run: when a Rayleigh-Ritz step is worth its time, and when to
/// give up. No result's accuracy depends on it.
class LanczosSchedule {
 public:
  /// `count` is a first guess at how many pairs are wanted.
  LanczosSchedule(const Operator& op, const Krylov& krylov, const Request& request, Index count);

  Index guess() const { return guess_; }
  double spent() const { return spent_; }

  /// Call it once after each step.
  bool is_time_for_ritz();

  /// Whether the run should end within `seconds`. `shortfall` is RitzPairs::shortfall, if known.
  bool is_worth_going_on(const RitzPairs& ritz, std::optional<double> shortfall, double seconds);

 private:
  double step_seconds(Index size) const;
  double ritz_seconds(Index size) const;
  Index size_after(double steps) const;
  bool is_in_bulk(const RitzPairs& ritz) const;
  double rate(const RitzPairs& ritz) const;
  double steps_left(const RitzPairs& ritz, std::optional<double> shortfall) const;

  const Operator& op_;
  const Krylov& krylov_;
  const Request& request_;
  Index guess_;
  int step_ = 0;
  int next_ritz_;
  double spent_ = 0;
};

}  // namespace eigenpca::detail
