// CINN's spellings of ops. A NetBuilder's program keeps them, since CINN's passes and its users
// look at instructions by name. The default pipeline and saving translate them first.
#pragma once

#include "cinn/graph/op.h"

namespace cinn::frontend {

using namespace graph;

/// CINN's convention: a result that would be 0-D has shape [1].
inline constexpr AttrKey<bool> kAtLeast1d{"at_least_1d"};
/// CINN's mark on a routine or a product. Its value changes no result.
inline constexpr AttrKey<bool> kCustomCall{"custom_call"};
inline constexpr AttrKey<std::string> kConvType{"conv_type"};
inline constexpr AttrKey<int64_t> kXNumColDims{"x_num_col_dims"};
inline constexpr AttrKey<int64_t> kYNumColDims{"y_num_col_dims"};
inline constexpr AttrKey<bool> kIsInfer{"is_infer"};
inline constexpr AttrKey<double> kDropoutProb{"dropout_prob"};
inline constexpr AttrKey<std::string> kDropoutImplementation{"dropout_implementation"};

/// Some have the name of a core op or a layer, and more attributes.
const OpTable& Spellings();
/// The spelling of that name, or else the core op or the layer.
const OpDef& FindSpelling(std::string_view name);

/// The program in core ops and layers alone, at any depth.
Program TranslateSpellings(const Program& program, const IdSet& fetched);

}  // namespace cinn::frontend
