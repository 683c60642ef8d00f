#include "geometry/rectangle.hpp"

#include <utility>

#include "base/parallel.hpp"

namespace eigenpca::detail::geometry {
namespace {

/// Positive if the path from a through b to c turns left.
double turn(const Vec2& a, const Vec2& b, const Vec2& c) {
  return (b.x() - a.x()) * (c.y() - a.y()) - (b.y() - a.y()) * (c.x() - a.x());
}

/// The corners of the convex hull, anticlockwise, by Andrew's monotone chain.
std::vector<Vec2> hull_of(std::vector<Vec2>& points) {
  std::sort(points.begin(), points.end(), [](const Vec2& a, const Vec2& b) {
    return a.x() < b.x() || (a.x() == b.x() && a.y() < b.y());
  });
  std::vector<Vec2> hull;
  hull.reserve(points.size() + 1);
  const auto chain = [&](auto first, const auto& last) {
    const std::size_t start = hull.size();
    for (; first != last; ++first) {
      while (hull.size() > start + 1 && turn(hull[hull.size() - 2], hull.back(), *first) <= 0)
        hull.pop_back();
      hull.push_back(*first);
    }
    hull.pop_back();
  };
  chain(points.begin(), points.end());
  chain(points.rbegin(), points.rend());
  return hull;
}

/// One jaw of the rotating calipers: the corner that lies farthest in a direction that only ever
/// turns left.
class Jaw {
 public:
  Jaw(const std::vector<Vec2>& hull, double rounding) : hull_(hull), rounding_(rounding) {}

  double reach(const Vec2& direction) {
    double best = hull_[corner_].dot(direction);
    // It looks past corners that are lower by rounding alone. The first time, it looks at them all.
    for (std::size_t step = 1, i = corner_; step < hull_.size(); ++step) {
      i = i + 1 < hull_.size() ? i + 1 : 0;
      const double height = hull_[i].dot(direction);
      if (height > best) {
        best = height;
        corner_ = i;
      } else if (placed_ && height < best - rounding_) {
        break;
      }
    }
    placed_ = true;
    return best;
  }

 private:
  const std::vector<Vec2>& hull_;
  double rounding_;
  std::size_t corner_ = 0;
  bool placed_ = false;
};

/// For each strip, the height that the tops of strips on both sides of it reach.
Array sheltered(const Array& tops) {
  Array heights(tops.size());
  double left = -infinity;
  for (Index s = 0; s < tops.size(); ++s) heights[s] = std::exchange(left, std::max(left, tops[s]));
  double right = -infinity;
  for (Index s = tops.size() - 1; s >= 0; --s) {
    heights[s] = std::min(heights[s], std::exchange(right, std::max(right, tops[s])));
  }
  return heights;
}

}  // namespace

// One side of the least rectangle lies along an edge of the hull (Freeman and Shapira, 1975), and
// rotating calipers try them all in one turn (Toussaint, 1983).
Rectangle least_rectangle(std::vector<Vec2>& points) {
  const std::vector<Vec2> hull = hull_of(points);
  double size = 0;
  for (const Vec2& corner : hull) size = std::max(size, corner.cwiseAbs().maxCoeff());
  const double rounding = 8 * epsilon * size;
  // Rounding decides the direction of a shorter edge, which could send a jaw past its corner.
  const double shortest = 1e-10 * size;
  Jaw ahead(hull, rounding);
  Jaw above(hull, rounding);
  Jaw behind(hull, rounding);
  Jaw below(hull, rounding);
  Rectangle best{{1, 0}, infinity};
  for (std::size_t i = 0; i < hull.size(); ++i) {
    const Vec2 edge = hull[i + 1 < hull.size() ? i + 1 : 0] - hull[i];
    const double length = edge.norm();
    if (length <= shortest) continue;
    const Vec2 side = edge / length;
    const Vec2 normal(-side.y(), side.x());
    const double area =
        (ahead.reach(side) + behind.reach(-side)) * (above.reach(normal) + below.reach(-normal));
    if (area < best.area * (1 - 1e-12)) best = {side, area};  // rounding must not decide a tie
  }
  return best.area < infinity ? best : Rectangle{};
}

// The plane is cut into upright strips. A point is no corner if strips to its left and to its right
// both reach above it, and both reach below it.
Rectangle least_rectangle(const double* x, const double* y, Index n) {
  constexpr Index strips = 256;
  std::vector<Vec2> points;
  const auto columns = Array::Map(x, n);
  const double left = columns.minCoeff();
  const double scale = real(strips) / (columns.maxCoeff() - left);
  if (n <= 4 * strips || !std::isfinite(scale)) {
    for (Index i = 0; i < n; ++i) points.emplace_back(x[i], y[i]);
    return least_rectangle(points);
  }
  const auto strip_of = [&](Index i) { return static_cast<Index>((x[i] - left) * scale); };
  Array top = Array::Constant(strips + 1, -infinity);
  Array bottom = Array::Constant(strips + 1, infinity);
  for (Index i = 0; i < n; ++i) {
    const Index s = strip_of(i);
    top[s] = std::max(top[s], y[i]);
    bottom[s] = std::min(bottom[s], y[i]);
  }
  const Array ceiling = sheltered(top);
  const Array floor = -sheltered(-bottom);
  for_tiles({0, n}, 1 << 20, [&](Range tile) {
    for (Index i = tile.begin; i < tile.end(); ++i) {
      const Index s = strip_of(i);
      if (y[i] >= ceiling[s] || y[i] <= floor[s]) points.emplace_back(x[i], y[i]);
    }
  });
  return least_rectangle(points);
}

}  // namespace eigenpca::detail::geometry
