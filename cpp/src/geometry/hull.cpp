// Quickhull: Barber, Dobkin and Huhdanpaa, ACM TOMS 22 (1996). The points are rounded to a grid on
// which every test is exact in 64-bit integers, so coplanar and repeated points need no care.
#include "geometry/hull.hpp"

#include <Eigen/Geometry>
#include <numeric>

namespace eigenpca::detail::geometry {
namespace {

using Cell = Eigen::Matrix<std::int64_t, 3, 1>;

/// Steps along each axis. A determinant of differences is at most 6 times its cube.
constexpr double grid_steps = 0x1p20;

struct Face {
  std::array<int, 3> corners;
  Cell normal;
  std::int64_t level;
  std::vector<int> outside = {};  ///< Points above it that no other face has claimed.
  int farthest = -1;
  double distance = 0;

  std::int64_t height(const Cell& point) const { return normal.dot(point) - level; }
};

class Quickhull {
 public:
  explicit Quickhull(const std::vector<Vec3>& points) {
    Eigen::AlignedBox3d bounds;
    for (const Vec3& point : points) bounds.extend(point);
    const Vec3 scale = grid_steps * bounds.sizes().cwiseMax(1e-300).cwiseInverse();
    for (const Vec3& point : points) {
      cells_.emplace_back((point - bounds.min()).cwiseProduct(scale).cast<std::int64_t>());
    }
    start();
  }

  /// Adds the point that lies farthest outside, or returns false if there is none.
  bool grow() {
    const auto top =
        std::max_element(faces_.begin(), faces_.end(),
                         [](const Face& a, const Face& b) { return a.distance < b.distance; });
    if (top == faces_.end() || top->farthest < 0) return false;
    const int apex = top->farthest;
    std::vector<int> orphans;
    std::vector<std::pair<int, int>> edges;
    for (std::size_t f = faces_.size(); f-- > 0;) {
      Face& face = faces_[f];
      if (face.height(cells_[apex]) <= 0) continue;
      for (int c = 0; c < 3; ++c) edges.emplace_back(face.corners[c], face.corners[(c + 1) % 3]);
      orphans.insert(orphans.end(), face.outside.begin(), face.outside.end());
      std::swap(face, faces_.back());
      faces_.pop_back();
    }
    const std::size_t first_new = faces_.size();
    for (const auto& [from, to] : edges) {
      const bool on_horizon =
          std::find(edges.begin(), edges.end(), std::pair(to, from)) == edges.end();
      if (on_horizon) faces_.push_back(face_of(from, to, apex));
    }
    share_out(orphans, first_new);
    return true;
  }

  const std::vector<Face>& faces() const { return faces_; }

 private:
  Face face_of(int a, int b, int c) const {
    const Cell normal = (cells_[b] - cells_[a]).cross(cells_[c] - cells_[a]);
    return {{a, b, c}, normal, normal.dot(cells_[a])};
  }

  template <class Measure>
  int greatest(const Measure& measure) const {
    const auto less = [&](const Cell& a, const Cell& b) { return measure(a) < measure(b); };
    return static_cast<int>(std::max_element(cells_.begin(), cells_.end(), less) - cells_.begin());
  }

  /// A large tetrahedron.
  void start() {
    const int a = greatest([](const Cell& p) { return p.x(); });
    int b = greatest([&](const Cell& p) { return (p - cells_[a]).squaredNorm(); });
    int c = greatest([&](const Cell& p) {
      return (p - cells_[a]).cross(cells_[b] - cells_[a]).cwiseAbs().sum();
    });
    const Face base = face_of(a, b, c);
    const int d = greatest([&](const Cell& p) { return std::abs(base.height(p)); });
    if (base.height(cells_[d]) == 0) return;
    if (base.height(cells_[d]) > 0) std::swap(b, c);
    faces_ = {face_of(a, b, c), face_of(b, a, d), face_of(c, b, d), face_of(a, c, d)};
    std::vector<int> all(cells_.size());
    std::iota(all.begin(), all.end(), 0);
    share_out(all, 0);
  }

  /// Gives each point to the first face, from `first` on, that it lies above.
  void share_out(std::vector<int>& points, std::size_t first) {
    for (std::size_t f = first; f < faces_.size(); ++f) {
      Face& face = faces_[f];
      std::int64_t highest = 0;
      std::size_t left = 0;
      for (const int point : points) {
        const std::int64_t height = face.height(cells_[point]);
        if (height <= 0) {
          points[left++] = point;
          continue;
        }
        face.outside.push_back(point);
        if (height > highest) std::tie(highest, face.farthest) = std::pair(height, point);
      }
      points.resize(left);
      face.distance = static_cast<double>(highest) / face.normal.cast<double>().norm();
    }
  }

  std::vector<Cell> cells_;
  std::vector<Face> faces_;
};

}  // namespace

Vec3 Hull::normal(std::size_t face) const {
  const auto& [a, b, c] = faces[face];
  return (vertices[b] - vertices[a]).cross(vertices[c] - vertices[a]).stableNormalized();
}

Hull convex_hull(const std::vector<Vec3>& points, Index most) {
  Quickhull quickhull(points);
  for (Index count = 4; count < most && quickhull.grow();) ++count;
  Hull hull;
  std::vector<int> numbers(points.size(), -1);
  for (const Face& face : quickhull.faces()) {
    for (int& corner : hull.faces.emplace_back(face.corners)) {
      if (numbers[corner] < 0) {
        numbers[corner] = static_cast<int>(hull.vertices.size());
        hull.vertices.push_back(points[corner]);
      }
      corner = numbers[corner];
    }
  }
  return hull;
}

}  // namespace eigenpca::detail::geometry
