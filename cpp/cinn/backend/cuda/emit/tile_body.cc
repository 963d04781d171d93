// The body of a function that transposes some of its accesses through tiles in shared memory.
#include <algorithm>

#include "cinn/backend/cuda/emit/bodies.h"
#include "cinn/backend/cuda/emit/point.h"

namespace cinn::backend::cuda {
namespace {

class TileWriter {
 public:
  TileWriter(Writer& out, const GridPhase& phase, const TileSchedule& schedule)
      : out_(out), loop_nest_(phase.loop_nests[0]), schedule_(schedule) {}

  void Run() {
    std::vector<Action> loads;
    std::vector<Action> actions = loop_nest_.actions;
    std::vector<Action> stores;
    ir::ExprMap from_tiles;
    for (const Expr& access : schedule_.transposed) {
      const Expr tile = DeclareTile(access.type());
      const auto store = std::ranges::find(actions, access, &Action::place);
      if (store == actions.end()) {
        loads.push_back({Action::Kind::kKeep, access, tile});
        from_tiles.emplace(access, tile);
      } else {
        *store = {Action::Kind::kKeep, store->value, tile};
        stores.push_back({Action::Kind::kStore, tile, access});
      }
    }
    out_.ForEachTask(schedule_.tasks, schedule_.blocks, [&](const std::string& task) {
      PlaceTile(task);
      if (!loads.empty()) {
        WritePass(Expanded(loads), /*downward=*/true);
        out_.Line("__syncthreads();");
      }
      WritePass(Expanded(actions, from_tiles), /*downward=*/false);
      if (!stores.empty()) {
        out_.Line("__syncthreads();");
        WritePass(Expanded(stores), /*downward=*/true);
      }
      if (schedule_.tasks != schedule_.blocks) out_.Line("__syncthreads();");
    });
  }

 private:
  Expr DeclareTile(Type type) {
    const Expr tile = Local(type, tiles_++, loop_nest_.inner);
    const std::string name = out_.NewName("tile");
    // The spare element moves each column to other banks.
    out_.Line("__shared__ ", TypeName(type), " ", name, "[", schedule_.width, "][",
              schedule_.height + 1, "];");
    out_.BindLocal(tile, name + "[x][y]");
    return tile;
  }

  int LengthOf(const Expr& axis) const {
    return axis == schedule_.across ? schedule_.width
           : axis == schedule_.down ? schedule_.height
                                    : 1;
  }

  /// Declares the axes. For the two that are tiled, the variable counts tiles.
  void PlaceTile(const std::string& task) {
    std::vector<Expr> axes;
    for (const Expr& axis : loop_nest_.inner) {
      axes.push_back(
          ir::MakeAxis(static_cast<int>(axis.payload()), CeilDiv(ExtentOf(axis), LengthOf(axis))));
    }
    out_.BindAxes(axes, task);
  }

  /// Declares `axis` at `within` its tile, and gives the condition that it exists there. Where it
  /// does not, the thread stands in for the last that does.
  std::string PlaceAlong(const Expr& axis, const std::string& within) {
    const Dim extent = ExtentOf(axis);
    std::string position = out_.Define(out_.position_type(), "at_" + within,
                                       Str(axis, " * ", LengthOf(axis), "u + ", within));
    std::string exists;
    if (!ExactQuotient(extent, LengthOf(axis))) {
      exists = Str(position, " < ", out_.Size(extent));
      position = Str(exists, " ? ", position, " : ", out_.Size(extent - 1));
    }
    out_.Bind(axis, {out_.Define(out_.index_type(), Str(axis, within), position)});
    return exists;
  }

  /// Covers the tile, with neighbouring threads going down it or across it.
  void WritePass(const std::vector<Action>& actions, bool downward) {
    const int run = downward ? schedule_.height : schedule_.width;
    out_.Loop(
        "step", schedule_.width * schedule_.height / schedule_.threads, schedule_.unroll, [&] {
          out_.Define("uint32", "point", Str("step * ", schedule_.threads, " + threadIdx.x"));
          out_.Define("uint32", downward ? "y" : "x", Str("point % ", run));
          out_.Define("uint32", downward ? "x" : "y", Str("point / ", run));
          WritePoint(out_, actions, {},
                     AllOf({PlaceAlong(schedule_.across, "x"), PlaceAlong(schedule_.down, "y")}));
        });
  }

  Writer& out_;
  const ThreadLoops& loop_nest_;
  const TileSchedule& schedule_;
  int tiles_ = 0;
};

}  // namespace

void WriteTiles(Writer& out, const GridPhase& phase, const TileSchedule& schedule) {
  TileWriter(out, phase, schedule).Run();
}

}  // namespace cinn::backend::cuda
