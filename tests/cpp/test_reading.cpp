// Every way to describe values gives the scores of the same values in a plain matrix.
#include <cstring>
#include <eigenpca/blocks.hpp>

#include "data.hpp"

using namespace data;
using eigenpca::Blocks;
using eigenpca::ColumnView;
using eigenpca::DataView;
using eigenpca::DenseView;
using eigenpca::Missing;
using eigenpca::Model;
using eigenpca::Options;
using eigenpca::SparseView;
using eigenpca::Type;

namespace {

/// Whole numbers from 0 to 5, most of them 0, which every type can hold.
MatrixXd counts(Index rows, Index cols) {
  return (2 * normal(rows, cols).array()).floor().max(0).min(5);
}

Options under(Missing missing, double code = NAN) {
  Options options = keeping(3);
  options.missing = missing;
  options.missing_values = code;
  return options;
}

Model fitted(const MatrixXd& x) { return *eigenpca::PCA(keeping(3)).fit(x).model(); }

MatrixXd scores_of(const Model& model, const DataView& x, const Options& options, Index rows = -1) {
  MatrixXd scores(rows < 0 ? x.rows() : rows, model.n_components);
  model.transform(x, eigenpca::output_view(scores), options);
  return scores;
}

/// By the definition, with each gap at its column's mean.
MatrixXd expected_scores(const Model& model, MatrixXd x) {
  for (Index e = 0; e < x.size(); ++e) {
    const Index j = e / x.rows();
    const double z = std::isnan(x(e)) ? 0 : (x(e) - model.mean[j]) / model.scale[j];
    x(e) = std::clamp(z, -model.clip, model.clip) -
           (std::isinf(model.clip) ? 0 : model.clipped_mean[j]);
  }
  for (const Index j : model.report.empty_features) x.col(j).setZero();
  return x * MatrixXd::Map(model.components.data(), x.cols(), model.n_components);
}

void check_close(const MatrixXd& found, const MatrixXd& expected) {
  CHECK_NEAR((found - expected).norm(), 0, 1e-13 * expected.norm());
}

DenseView view_of(const MatrixXd& x) {
  return {x.data(), Type::float64, x.rows(), x.cols(), 8, 8 * x.rows()};
}

struct Format {
  Type type;
  Index size;
  void (*write)(double, char*);
};

template <class T>
constexpr Format format_of(Type type) {
  return {type, sizeof(T), [](double x, char* out) {
            const auto value = static_cast<T>(x);
            std::memcpy(out, &value, sizeof value);
          }};
}

const Format formats[] = {
    format_of<double>(Type::float64),
    format_of<float>(Type::float32),
    format_of<Eigen::half>(Type::float16),
    format_of<Eigen::bfloat16>(Type::bfloat16),
    format_of<std::int8_t>(Type::int8),
    format_of<std::uint8_t>(Type::uint8),
    format_of<std::int16_t>(Type::int16),
    format_of<std::uint16_t>(Type::uint16),
    format_of<std::int32_t>(Type::int32),
    format_of<std::uint32_t>(Type::uint32),
    format_of<std::int64_t>(Type::int64),
    format_of<std::uint64_t>(Type::uint64),
    {Type::coded, 1, [](double x, char* out) { *out = static_cast<char>(100 - x); }},
    {Type::boolean, 1,
     [](double x, char* out) { *out = static_cast<char>(77 * static_cast<int>(x)); }}};

/// A matrix in one of the formats, one byte off alignment, with a mask over its twos.
class Stored {
 public:
  Stored(const MatrixXd& x, const Format& format, bool by_rows, bool swapped)
      : bytes_(x.size() * format.size + 1), mask_(x.size()), codes_(256) {
    for (int code = 0; code < 256; ++code) codes_[code] = static_cast<float>(100 - code);
    const Index down = by_rows ? x.cols() : 1;
    const Index across = by_rows ? 1 : x.rows();
    for (Index e = 0; e < x.size(); ++e) {
      const Index place = e % x.rows() * down + e / x.rows() * across;
      char* out = &bytes_[1 + place * format.size];
      format.write(x(e), out);
      if (swapped) std::reverse(out, out + format.size);
      mask_[place] = x(e) == 2 ? 9 : 0;
    }
    view = {&bytes_[1],           format.type, x.rows(), x.cols(), down * format.size,
            across * format.size, swapped,     nullptr,  {},       codes_.data()};
    mask = {mask_.data(), down, across};
  }

  DenseView view;
  eigenpca::MaskView mask;

 private:
  std::vector<char> bytes_, mask_;
  std::vector<float> codes_;
};

/// The non-zeros of a matrix.
class Compressed {
 public:
  Compressed(const MatrixXd& x, bool by_rows) : outer_{0} {
    const MatrixXd lines = by_rows ? x.transpose() : x;
    for (Index e = 0; e < lines.size(); ++e) {
      if (lines(e) != 0) {
        inner_.push_back(e % lines.rows());
        values_.push_back(lines(e));
      }
      if ((e + 1) % lines.rows() == 0) outer_.push_back(static_cast<Index>(inner_.size()));
    }
    const Index count = outer_.back();
    view = {by_rows ? SparseView::Format::csr : SparseView::Format::csc,
            x.rows(),
            x.cols(),
            {outer_.data(), lines.cols() + 1, true},
            {inner_.data(), count, true},
            {values_.data(), Type::float64, count, 1, 8, 8}};
  }
  MatrixXd values() const { return VectorXd::Map(values_.data(), outer_.back()); }

  SparseView view;

 private:
  std::vector<std::int64_t> outer_, inner_;
  std::vector<double> values_;
};

MatrixXd without(const MatrixXd& x, double value) { return (x.array() == value).select(NAN, x); }

/// Calls use(view) for x as a matrix, as CSR, as CSC, and in dense and sparse blocks of either cut.
void for_each_form(const MatrixXd& x, const std::function<void(const DataView&)>& use) {
  use({view_of(x)});
  for (const bool by_rows : {true, false}) {
    const Compressed whole(x, by_rows);
    use({{}, &whole.view});
    Blocks blocks;
    blocks.rows = x.rows();
    blocks.cols = x.cols();
    (by_rows ? blocks.by_rows : blocks.by_columns).read = [&](const Blocks::Visit& visit) {
      const Index total = by_rows ? x.rows() : x.cols();
      for (Index first = 0; first < total; first += 7) {
        const Index size = std::min<Index>(7, total - first);
        const MatrixXd block =
            by_rows ? MatrixXd(x.middleRows(first, size)) : MatrixXd(x.middleCols(first, size));
        const Compressed sparse(block, first % 3 == 0);
        visit(first % 2 == 0 ? DataView{view_of(block)} : DataView{{}, &sparse.view});
      }
    };
    use(eigenpca::view_of(blocks));
  }
}

}  // namespace

TEST(every_type_in_every_layout_with_masks_and_codes) {
  for (const auto& shape : {std::pair{530, 3}, {6, 530}}) {
    const MatrixXd numbers = counts(shape.first, shape.second);
    const Model model = fitted(numbers);
    for (const Format& format : formats) {
      const MatrixXd x = format.type == Type::boolean ? numbers.cwiseMin(1) : numbers;
      const MatrixXd plain = expected_scores(model, x);
      const MatrixXd coded = expected_scores(model, without(x, 1));
      const MatrixXd masked = expected_scores(model, (numbers.array() == 2).select(NAN, x));
      for (int layout = 0; layout < 4; ++layout) {
        Stored stored(numbers, format, layout % 2 == 0, layout > 1);
        check_close(scores_of(model, {stored.view}, under(Missing::error)), plain);
        check_close(scores_of(model, {stored.view}, under(Missing::mean, 1)), coded);
        stored.view.mask = stored.mask;
        check_close(scores_of(model, {stored.view}, under(Missing::mean)), masked);
        CHECK_REFUSES("marked as missing", scores_of(model, {stored.view}, under(Missing::error)));
      }
    }
  }
}

TEST(a_table_of_columns_of_their_own_types) {
  const MatrixXd x = counts(40, 13);
  std::vector<Stored> stored;
  std::vector<ColumnView> columns;
  stored.reserve(13);
  for (Index j = 0; j < 13; ++j) {
    const Stored& s = stored.emplace_back(x.col(j), formats[j], true, j % 2 == 0);
    columns.push_back(
        {s.view.data, s.view.type, s.view.row_stride, s.view.swapped, s.mask, s.view.codes});
  }
  const DenseView table{nullptr, Type::float64, 40, 13, 0, 0, false, columns.data()};
  const Model model = fitted(x);
  check_close(scores_of(model, {table}, under(Missing::mean)),
              expected_scores(model, without(x, 2)));
}

TEST(sparse_values_of_every_type) {
  const MatrixXd x = counts(50, 20);
  const Model model = fitted(x);
  const MatrixXd expected = expected_scores(model, without(without(x, 2), 3));
  for (const Format& format : formats) {
    for (int layout = 0; layout < 4 && format.type != Type::boolean; ++layout) {
      Compressed sparse(x, layout % 2 == 0);
      const Stored values(sparse.values(), format, true, layout > 1);
      sparse.view.values = values.view;
      sparse.view.values.mask = values.mask;
      check_close(scores_of(model, {{}, &sparse.view}, under(Missing::mean, 3)), expected);
    }
  }
}

TEST(a_code_is_rounded_as_the_values_were) {
  const Model model = fitted(counts(9, 3));
  const float row[] = {-999.9F, 0, 1};
  const DenseView x{row, Type::float32, 1, 3, 12, 4};
  check_close(scores_of(model, {x}, under(Missing::mean, -999.9)),
              expected_scores(model, Eigen::RowVector3d(NAN, 0, 1)));
  // Too small for a float, and so not its zero.
  CHECK(scores_of(model, {x}, under(Missing::drop, 1e-300)).allFinite());
}

TEST(clipping_and_empty_features_in_every_form) {
  MatrixXd x = counts(30, 20);
  x.col(5).array() += 1e3;
  Model model = fitted(x);
  model.clip = 0.6;  // under most means, so that zeros are clipped too
  model.clipped_mean.assign(20, -0.1);
  model.report.empty_features = {2, 15};
  model = model.truncate(3);
  x.col(2).setConstant(NAN);
  x(4, 15) = INFINITY;
  for_each_form(x, [&](const DataView& data) {
    check_close(scores_of(model, data, under(Missing::error)), expected_scores(model, x));
    check_close(scores_of(model, data, under(Missing::mean, 0)),
                expected_scores(model, without(x, 0)));
  });
  x(17, 9) = NAN;
  for_each_form(x, [&](const DataView& data) {
    CHECK_REFUSES("NaN at row 17, column 9", scores_of(model, data, under(Missing::error)));
    const MatrixXd scores = scores_of(model, data, under(Missing::drop));
    CHECK(scores.row(17).array().isNaN().all() && scores.array().isNaN().count() == 3);
  });
  x(22, 8) = -INFINITY;
  for_each_form(x, [&](const DataView& data) {
    CHECK_REFUSES("infinity (-inf) at row 22, column 8",
                  scores_of(model, data, under(Missing::mean)));
  });

  const MatrixXd zero = MatrixXd::Zero(1, 3);
  MatrixXd row(1, 20);
  model.inverse_transform({view_of(zero)}, eigenpca::output_view(row), {});
  CHECK(std::isnan(row(2)) && std::isnan(row(15)));
  CHECK_NEAR(row(3), model.mean[3] - 0.1, 1e-15);
}

TEST(blocks_of_unknown_length_must_fill_the_output) {
  const MatrixXd x = counts(10, 4);
  const Model model = fitted(x);
  Blocks blocks;
  blocks.cols = 4;
  blocks.by_rows.read = [&](const Blocks::Visit& visit) { visit({view_of(x)}); };
  check_close(scores_of(model, eigenpca::view_of(blocks), {}, 10), expected_scores(model, x));
  CHECK_REFUSES("out has 9 rows", scores_of(model, eigenpca::view_of(blocks), {}, 9));
  CHECK_REFUSES("out has shape (11, 3)", scores_of(model, eigenpca::view_of(blocks), {}, 11));
}

TEST(a_column_major_reconstruction_of_many_rows) {
  for (const Index k : {5, 70}) {
    const MatrixXd x = normal(500, 101);
    eigenpca::PCA model(keeping(k));
    const MatrixXd scores = model.fit_transform(x);
    const MatrixXd centred = model.inverse_transform(scores).rowwise() - model.mean().transpose();
    check_close(centred, scores * model.components());
  }
}
