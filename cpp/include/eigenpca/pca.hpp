// PCA on Eigen matrices. Rows are samples. Bad input throws std::invalid_argument.
#pragma once

#include <Eigen/Core>
#include <Eigen/SparseCore>
#include <cstring>
#include <istream>
#include <ostream>
#include <utility>

#include "eigenpca/analysis.hpp"
#include "eigenpca/eigen_views.hpp"
#include "eigenpca/estimator.hpp"
#include "eigenpca/model_file.hpp"

namespace eigenpca {

/// Returns `use(view of x)` for a dense or sparse Eigen object.
template <class Derived, class Use>
auto with_data(const Eigen::DenseBase<Derived>& x, const Use& use) {
  return with_view(x, [&](const DenseView& view) { return use(DataView{view}); });
}

template <class Derived, class Use>
auto with_data(const Eigen::SparseMatrixBase<Derived>& x, const Use& use) {
  using Scalar = typename Derived::Scalar;
  using Position = typename Derived::StorageIndex;
  static_assert(sizeof(Position) >= 4, "eigenpca reads 32-bit and 64-bit sparse indices");
  using Plain = Eigen::SparseMatrix<Scalar, Derived::IsRowMajor ? Eigen::RowMajor : Eigen::ColMajor,
                                    Position>;
  const auto view = [&](const auto& m) {
    const SparseView sparse{
        Derived::IsRowMajor ? SparseView::Format::csr : SparseView::Format::csc,
        m.rows(),
        m.cols(),
        {m.outerIndexPtr(), m.outerSize() + 1, sizeof(Position) == 8},
        {m.innerIndexPtr(), m.nonZeros(), sizeof(Position) == 8},
        {m.valuePtr(), type_of<Scalar>(), m.nonZeros(), 1, sizeof(Scalar), sizeof(Scalar)}};
    return use(DataView{{}, &sparse});
  };
  if constexpr (std::is_base_of_v<Eigen::SparseCompressedBase<Derived>, Derived>) {
    const Derived& m = x.derived();
    if (m.isCompressed() && m.outerIndexPtr() != nullptr && m.outerIndexPtr()[0] == 0)
      return view(m);
  }
  Plain packed = x;
  packed.makeCompressed();
  return view(packed);
}

class Varimax;

/// Every function but set_options is thread-safe, and one that throws leaves the model as it was.
class PCA {
 public:
  /// Results for float or half data are float; all others are double.
  template <class X>
  using ResultOf =
      Eigen::Matrix<std::conditional_t<std::is_same_v<typename X::Scalar, float> ||
                                           std::is_same_v<typename X::Scalar, Eigen::half>,
                                       float, double>,
                    Eigen::Dynamic, Eigen::Dynamic>;
  using Names = std::vector<std::string>;

  explicit PCA(Options options = {}) : label_{std::move(options), {}} {}

  const Options& options() const { return label_.options; }
  void set_options(Options options) { label_ = {std::move(options), {}}; }

  /// `weights` count each row that many times. `names`, one for each column, go into saved files.
  template <class X>
  PCA& fit(const X& x, const Eigen::VectorXd& weights = {}, const Names& names = {}) {
    return learn(&Estimator::fit, x, weights, names);
  }
  template <class X>
  PCA& partial_fit(const X& x, const Eigen::VectorXd& weights = {}, const Names& names = {}) {
    return learn(&Estimator::partial_fit, x, weights, names);
  }
  PCA& merge(const PCA& other) {
    estimator_.merge(other.estimator_, options());
    return *this;
  }

  template <class X>
  ResultOf<X> transform(const X& x) const {
    const auto fitted = model();
    ResultOf<X> scores(x.rows(), fitted->n_components);
    with_data(
        x, [&](const DataView& data) { fitted->transform(data, output_view(scores), options()); });
    return scores;
  }
  /// Writes into `scores`, an n x k matrix, map or block. For dense data it allocates nothing.
  template <class X, class Scores>
  void transform(const X& x, Scores&& scores) const {
    with_data(x, [&](const DataView& data) {
      model()->transform(data, output_view(scores), options(), false);
    });
  }
  template <class X>
  ResultOf<X> fit_transform(const X& x, const Eigen::VectorXd& weights = {}) {
    return fit(x, weights).transform(x);
  }
  template <class X>
  ResultOf<X> inverse_transform(const X& scores) const {
    const auto fitted = model();
    ResultOf<X> x(scores.rows(), fitted->n_features);
    with_data(scores, [&](const DataView& data) {
      fitted->inverse_transform(data, output_view(x), options());
    });
    return x;
  }

  template <class X>
  Eigen::VectorXd score_samples(const X& x) const {
    return measure(RowMeasure::log_likelihood, x);
  }
  /// The mean log-likelihood of the rows that are not dropped.
  template <class X>
  double score(const X& x) const {
    const Eigen::ArrayXd each = score_samples(x);
    const auto kept = each.unaryExpr([](double value) { return is_number(value); }).eval();
    return kept.select(each, 0).sum() / static_cast<double>(kept.count());
  }
  template <class X>
  Eigen::VectorXd reconstruction_error(const X& x) const {
    return measure(RowMeasure::reconstruction_error, x);
  }
  template <class X>
  Eigen::VectorXd hotelling_t2(const X& x) const {
    return measure(RowMeasure::hotelling_t2, x);
  }
  template <class X>
  Eigen::VectorXd q_residual(const X& x) const {
    return measure(RowMeasure::q_residual, x);
  }
  /// n x d: how much of Q or T-squared goes away if that feature alone is corrected.
  template <class X>
  ResultOf<X> contributions(const X& x, RowMeasure statistic = RowMeasure::q_residual) const {
    ResultOf<X> shares(x.rows(), x.cols());
    with_data(x, [&](const DataView& data) {
      model()->contributions(statistic, data, output_view(shares), options());
    });
    return shares;
  }
  /// `x` with each gap at its expected value, given the rest of its row.
  template <class X>
  ResultOf<X> impute(const X& x) const {
    ResultOf<X> filled(x.rows(), x.cols());
    with_data(x,
              [&](const DataView& data) { model()->impute(data, output_view(filled), options()); });
    return filled;
  }

  /// A new model, as if fitted with k components.
  PCA truncate(Index k) const {
    PCA smaller(options());
    smaller.label_.options.n_components = k;
    smaller.estimator_ = estimator_;
    smaller.estimator_.assign(smaller.model()->truncate(k));
    return smaller;
  }
  /// W (d x k) and b (1 x k), with transform(x) = (x * W).rowwise() + b.
  std::pair<Eigen::MatrixXd, Eigen::RowVectorXd> affine() const {
    const auto m = model();
    const AffineMap map = m->affine(options());
    return {ColumnMajor::Map(map.weights.data(), m->n_features, m->n_components),
            copy(map.offset).transpose()};
  }

  /// Sets limits() from the rows and weights of the fit, in time order.
  template <class X>
  PCA& calibrate(const X& x, double alpha = Calibration().alpha, Index folds = Calibration().folds,
                 const Eigen::VectorXd& weights = {}) {
    with_data(x, [&](const DataView& data) {
      eigenpca::calibrate(estimator_, data, weight_view(weights), options(), {alpha, folds});
    });
    return *this;
  }
  Varimax varimax() const;
  /// d x k, one feature a row.
  Eigen::MatrixXd feature_table(FeatureTable kind = FeatureTable::loadings) const {
    const auto m = model();
    return ColumnMajor::Map(eigenpca::feature_table(*m, kind, options()).data(), m->n_features,
                            m->n_components);
  }

  Eigen::MatrixXd get_covariance() const { return square(false); }
  Eigen::MatrixXd get_precision() const { return square(true); }

  /// k x d, one component a row.
  Eigen::MatrixXd components() const {
    const auto m = model();
    return ColumnMajor::Map(m->components.data(), m->n_features, m->n_components).transpose();
  }
  Eigen::MatrixXd loadings() const { return copy(model()->deviations).asDiagonal() * components(); }
  Eigen::VectorXd explained_variance() const { return copy(model()->deviations).cwiseAbs2(); }
  Eigen::VectorXd explained_variance_ratio() const {
    return copy(model()->explained_variance_ratio);
  }
  Eigen::VectorXd singular_values() const { return copy(model()->singular_values); }
  Eigen::VectorXd mean() const { return copy(model()->mean); }
  Eigen::VectorXd scale() const { return copy(model()->scale); }
  double noise_variance() const { return std::pow(model()->noise_deviation, 2); }
  Index n_components() const { return model()->n_components; }
  Index n_features() const { return estimator_.n_features(); }
  double n_samples() const { return estimator_.n_samples(); }
  Names feature_names() const { return estimator_.feature_names(); }
  FitReport report() const { return model()->report; }
  /// Empty until calibrate is called.
  std::optional<Limits> limits() const { return model()->limits; }
  /// After a robust fit, 1 for each row that was used; otherwise empty.
  std::vector<std::uint8_t> inliers() const { return model()->inliers; }
  /// The fitted values themselves, without copies. A later fit does not change them.
  std::shared_ptr<const Model> model() const { return estimator_.model(options()); }

  void save(const std::string& path) const { estimator_.save(path, label_); }
  static PCA load(const std::string& path) {
    PCA result;
    result.estimator_ = Estimator::load(path, result.label_);
    return result;
  }
  /// The same on a binary stream, which is left just past the model.
  void save(std::ostream& file) const {
    const std::string bytes = file_bytes(estimator_, label_);
    if (!file.write(bytes.data(), static_cast<std::streamsize>(bytes.size())).flush())
      throw std::ios_base::failure("The model could not be written to the stream");
  }
  static PCA load(std::istream& file) {
    const auto read = [&](std::size_t most) {
      std::string bytes(most, '\0');
      file.read(bytes.data(), static_cast<std::streamsize>(most));
      if (file.bad()) throw std::ios_base::failure("The model could not be read from the stream");
      bytes.resize(static_cast<std::size_t>(file.gcount()));
      return bytes;
    };
    PCA result;
    result.estimator_ = Estimator::decode(read_file_bytes(read), result.label_);
    return result;
  }

 private:
  /// Read from the bits, since the caller's -ffast-math would fold std::isnan to false.
  static bool is_number(double value) {
    constexpr std::uint64_t infinity = std::uint64_t{0x7ff} << 52U;
    std::uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof bits);
    return bits << 1U <= infinity << 1U;
  }

  static Eigen::VectorXd copy(const std::vector<double>& values) {
    return Eigen::VectorXd::Map(values.data(), static_cast<Index>(values.size()));
  }

  static WeightView weight_view(const Eigen::VectorXd& weights) {
    return {weights.size() > 0 ? weights.data() : nullptr, weights.size()};
  }

  template <class Method, class X>
  PCA& learn(Method method, const X& x, const Eigen::VectorXd& weights, const Names& names) {
    with_data(x, [&](DataView data) {
      if (!names.empty()) data.names = &names;
      (estimator_.*method)(data, weight_view(weights), options());
    });
    return *this;
  }

  template <class X>
  Eigen::VectorXd measure(RowMeasure kind, const X& x) const {
    Eigen::VectorXd out(x.rows());
    with_data(x, [&](const DataView& data) {
      model()->measure_rows(kind, data, output_view(out), options());
    });
    return out;
  }

  Eigen::MatrixXd square(bool inverse) const {
    const auto m = model();
    return ColumnMajor::Map(m->covariance(inverse, options()).data(), m->n_features, m->n_features);
  }

  Estimator::Label label_;
  Estimator estimator_;
};

/// Rotated components, largest variance first. A later fit does not change it.
class Varimax {
 public:
  Eigen::MatrixXd loadings;  ///< k x d: rotation' * PCA::loadings()
  Eigen::VectorXd variance;  ///< k
  Eigen::MatrixXd rotation;  ///< k x k

  explicit Varimax(const PCA& fitted) : whitening_(fitted) {
    Options options = fitted.options();
    options.whiten = true;
    whitening_.set_options(options);
    const auto model = whitening_.model();
    const Rotation found = varimax(*model, options);
    const Index k = model->n_components;
    loadings = ColumnMajor::Map(found.loadings.data(), model->n_features, k).transpose();
    variance = Eigen::VectorXd::Map(found.variance.data(), k);
    rotation = ColumnMajor::Map(found.matrix.data(), k, k).transpose();
  }

  /// n x k scores, which have unit variance on the rows that were fitted.
  template <class X>
  PCA::ResultOf<X> transform(const X& x) const {
    return whitening_.transform(x) * rotation.cast<typename PCA::ResultOf<X>::Scalar>();
  }

 private:
  PCA whitening_;
};

inline Varimax PCA::varimax() const { return Varimax(*this); }

struct PCAResult {
  Eigen::MatrixXd projected;        ///< n x k
  Eigen::VectorXd eigenvalues;      ///< k, descending
  Eigen::MatrixXd eigenvectors;     ///< d x k, one component a column
  Eigen::VectorXd explained_ratio;  ///< d: every component's share
  Eigen::VectorXd mean;             ///< d
};

template <class Derived>
PCAResult pca(const Eigen::DenseBase<Derived>& x, Components k = {}, Options options = {}) {
  options.n_components = k;
  options.all_ratios = true;
  PCA fitted(std::move(options));
  const auto model = fitted.fit(x.derived()).model();
  PCAResult result{Eigen::MatrixXd(x.rows(), model->n_components), fitted.explained_variance(),
                   fitted.components().transpose(),
                   Eigen::VectorXd::Map(model->all_ratios.data(), x.cols()), fitted.mean()};
  with_data(x, [&](const DataView& data) {
    model->transform(data, output_view(result.projected), fitted.options());
  });
  return result;
}

}  // namespace eigenpca
