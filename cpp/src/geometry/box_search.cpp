// The box of least volume. Given one axis, the others are those of an exact rectangle, so the
// search is over directions: the normals of the hull's faces, and then around the best of them.
#include <Eigen/Geometry>

#include "base/parallel.hpp"
#include "geometry/box.hpp"
#include "geometry/hull.hpp"
#include "geometry/rectangle.hpp"

namespace eigenpca::detail::geometry {
namespace {

/// With this many vertices a sphere, the worst case, loses about 1% of its width.
constexpr Index most_vertices = 200;
constexpr std::size_t most_faces = 128;
/// How many of the faces' boxes are improved, and how many of those are tried on every point.
constexpr std::size_t improved_boxes = 4;
constexpr int most_passes = 6;
/// A box that every point enlarges by less than this is as good as it seemed.
constexpr double volume_tolerance = 1e-3;

struct Trial {
  Mat3 axes = Mat3::Identity();
  double volume = infinity;

  bool operator<(const Trial& other) const { return volume < other.volume; }
};

/// Directions are told apart by a cube map, with this many cells along each face.
constexpr int map_side = 32;
constexpr Index map_cells = Index{6} * map_side * map_side;

/// It has no branches, so that a loop of it is vectorised.
EIGENPCA_INLINE int cell_of(float x, float y, float z) {
  const bool past_x = std::abs(y) > std::abs(x);
  const float longer = past_x ? y : x;
  const float shorter = past_x ? x : y;
  const bool past_y = std::abs(z) > std::abs(longer);
  const float longest = past_y ? z : longer;
  const float other = past_y ? longer : z;
  const float face = (past_y ? 4.0F : past_x ? 2.0F : 0.0F) + (longest < 0 ? 1.0F : 0.0F);
  const float zoom = 0.4999F * map_side / (std::abs(longest) + 1e-30F);
  const auto step = [&](float at) { return static_cast<int>(at * zoom + 0.5F * map_side); };
  return (static_cast<int>(face) * map_side + step(shorter)) * map_side + step(other);
}

/// The row of the point farthest from the mean in each cell, or -1, once the cloud is made round.
Rows farthest_by_cell(const Matrix& along, const Vec3& spread) {
  constexpr Index block = 256;
  constexpr double largest = 1e18;  // its square is still a float
  Rows chosen(map_cells, -1);
  std::vector<float> farthest(map_cells, 0);
  Eigen::Array<float, block, 3> round = Eigen::Array<float, block, 3>::Zero();
  for_pieces({0, along.rows()}, block, [&](Range rows) {
    for (Index j = 0; j < 3; ++j) {
      const auto scaled = along.col(j).segment(rows.begin, rows.size).array() * (1 / spread[j]);
      round.col(j).head(rows.size) = scaled.min(largest).max(-largest).cast<float>();
    }
    const Eigen::Array<float, block, 1> radii2 = round.square().rowwise().sum();
    int cells[block];
    for (Index i = 0; i < block; ++i) cells[i] = cell_of(round(i, 0), round(i, 1), round(i, 2));
    for (Index i = 0; i < rows.size; ++i) {
      const int cell = cells[i];
      chosen[cell] +=
          static_cast<Index>(radii2[i] > farthest[cell]) * (rows.begin + i - chosen[cell]);
      farthest[cell] = std::max(farthest[cell], radii2[i]);
    }
  });
  return chosen;
}

/// The points that are likely to be on the hull.
std::vector<Vec3> outermost(const Matrix& along, const Vec3& spread) {
  std::vector<Vec3> points;
  if (along.rows() <= map_cells) {
    for (const auto& point : along.rowwise()) points.emplace_back(point);
    return points;
  }
  for (const Index i : farthest_by_cell(along, spread)) {
    if (i >= 0) points.emplace_back(along.row(i));
  }
  return points;
}

/// Boxes around a hull, and around the further points that turn out to lie outside it.
class BoxSearch {
 public:
  explicit BoxSearch(Hull hull) : hull_(std::move(hull)), sides_(hull_.vertices.size(), both) {
    for (std::size_t f = 0; f < hull_.faces.size(); ++f) normals_.push_back(hull_.normal(f));
    on_hull_ = hull_.vertices.size();
  }

  /// The best few boxes that lie flat on a large face or across a principal axis, no two of them
  /// alike.
  std::vector<Trial> starts() {
    std::vector<Trial> all;
    all.reserve(most_faces + 3);
    for (Index a = 0; a < 3; ++a) all.push_back(across(Vec3::Unit(a)));
    for (const std::size_t f : largest_faces()) all.push_back(across(normals_[f]));
    std::stable_sort(all.begin(), all.end());
    std::vector<Trial> best;
    for (const Trial& trial : all) {
      const auto alike = [&](const Trial& other) {
        constexpr double cosine = 0.995;  // about 6 degrees
        return (trial.axes * other.axes.transpose()).cwiseAbs().rowwise().maxCoeff().minCoeff() >
               cosine;
      };
      if (std::none_of(best.begin(), best.end(), alike)) best.push_back(trial);
      if (best.size() == improved_boxes) break;
    }
    return best;
  }

  /// Turns the box about each of its axes (Barequet and Har-Peled, 2001), and tilts them by ever
  /// smaller angles, which frees it where no single turn helps.
  Trial improve(const Mat3& axes) {
    constexpr int tilts = 15;
    constexpr double golden_angle = 2.399963229728653;  // spreads the tilts' directions evenly
    Trial best = across(axes.row(2));
    const auto attempt = [&](const Vec3& axis) {
      const Trial next = across(axis.normalized());
      const bool better = next.volume < best.volume * (1 - 1e-9);
      if (better) best = next;
      return better;
    };
    const auto turn = [&] {
      for (int round = 0; round < 4 && (attempt(best.axes.row(0)) || attempt(best.axes.row(1)));)
        ++round;
    };
    turn();
    double angle = 0.06;
    for (int t = 0; t < tilts; ++t) {
      const Vec3 way = std::cos(golden_angle * t) * best.axes.row((t + 1) % 3) +
                       std::sin(golden_angle * t) * best.axes.row((t + 2) % 3);
      if (!attempt(best.axes.row(t % 3).transpose() + angle * way)) angle *= 0.8;
    }
    turn();
    return best;
  }

  /// The volume around every point. Those that touch the box are remembered.
  double measure(const Mat3& axes, const Matrix& points) {
    constexpr Index block = 256;
    Eigen::Array<double, Eigen::Dynamic, 1, 0, block> heights;
    Vec3 low = Vec3::Constant(infinity);
    Vec3 high = -low;
    Index touching[3][2] = {};
    for_pieces({0, points.rows()}, block, [&](Range rows) {
      const auto column = [&](Index j) {
        return points.col(j).segment(rows.begin, rows.size).array();
      };
      for (Index a = 0; a < 3; ++a) {
        heights = column(0) * axes(a, 0) + column(1) * axes(a, 1) + column(2) * axes(a, 2);
        Index at = 0;
        if (heights.minCoeff() < low[a]) {
          low[a] = heights.minCoeff(&at);
          touching[a][0] = rows.begin + at;
        }
        if (heights.maxCoeff() > high[a]) {
          high[a] = heights.maxCoeff(&at);
          touching[a][1] = rows.begin + at;
        }
      }
    });
    for (const auto& pair : touching) {
      for (const Index i : pair) hull_.vertices.emplace_back(points.row(i));
    }
    sides_.resize(hull_.vertices.size(), both);
    return (high - low).prod();
  }

 private:
  static constexpr unsigned both = 3;

  /// A box rests on the large ones. Small faces come where the hull is round, and there the tilts
  /// find their way.
  std::vector<std::size_t> largest_faces() const {
    std::vector<std::pair<double, std::size_t>> areas;
    for (std::size_t f = 0; f < normals_.size(); ++f) {
      const auto corner = [&](int c) { return hull_.vertices[hull_.faces[f][c]]; };
      areas.emplace_back((corner(1) - corner(0)).cross(corner(2) - corner(0)).norm(), f);
    }
    std::sort(areas.rbegin(), areas.rend());
    std::vector<std::size_t> faces;
    for (const auto& [area, f] : areas) {
      if (area > 0 && faces.size() < most_faces) faces.push_back(f);
    }
    return faces;
  }

  /// The least box whose last axis is the unit vector `axis`. Seen along it, only the vertices that
  /// have faces to both the front and the back can be on the outline.
  Trial across(const Vec3& axis) {
    std::fill_n(sides_.begin(), on_hull_, 0);
    for (std::size_t f = 0; f < normals_.size(); ++f) {
      const unsigned side = 1U + static_cast<unsigned>(normals_[f].dot(axis) > 0);
      for (const int corner : hull_.faces[f]) sides_[corner] |= side;
    }
    const Vec3 u = axis.unitOrthogonal();
    const Vec3 v = axis.cross(u);
    double low = infinity;
    double high = -infinity;
    outline_.clear();
    for (std::size_t i = 0; i < sides_.size(); ++i) {
      const Vec3& vertex = hull_.vertices[i];
      low = std::min(low, vertex.dot(axis));
      high = std::max(high, vertex.dot(axis));
      if (sides_[i] == both) outline_.emplace_back(vertex.dot(u), vertex.dot(v));
    }
    if (outline_.empty()) return {};
    const Rectangle base = least_rectangle(outline_);
    const Vec3 first = base.side.x() * u + base.side.y() * v;
    Trial trial{Mat3(), base.area * (high - low)};
    trial.axes << first.transpose(), axis.cross(first).transpose(), axis.transpose();
    return trial;
  }

  Hull hull_;
  std::size_t on_hull_ = 0;
  std::vector<Vec3> normals_;
  std::vector<unsigned> sides_;
  std::vector<Vec2> outline_;
};

}  // namespace

Mat3 least_box(const Matrix& along, const Vec3& spread) {
  Hull hull = convex_hull(outermost(along, spread), most_vertices);
  if (hull.faces.empty()) return least_box_about(along, 2);
  BoxSearch search(std::move(hull));
  std::vector<Trial> trials = search.starts();
  for (Trial& trial : trials) trial = search.improve(trial.axes);
  // A volume around some of the points is a lower bound, so only the least needs checking.
  Trial best;
  for (int pass = 0; pass < most_passes; ++pass) {
    checkpoint();
    Trial& least = *std::min_element(trials.begin(), trials.end());
    best = std::min(best, Trial{least.axes, search.measure(least.axes, along)});
    if (best.volume <= least.volume * (1 + volume_tolerance)) break;
    least = search.improve(least.axes);
  }
  return best.axes;
}

Mat3 least_box_about(const Matrix& along, Index held) {
  const Index u = (held + 1) % 3;
  const Index v = (held + 2) % 3;
  const Vec2 side = least_rectangle(along.col(u).data(), along.col(v).data(), along.rows()).side;
  Mat3 axes = Mat3::Identity();
  axes(u, u) = axes(v, v) = side.x();
  axes(u, v) = side.y();
  axes(v, u) = -side.y();
  return axes;
}

}  // namespace eigenpca::detail::geometry
