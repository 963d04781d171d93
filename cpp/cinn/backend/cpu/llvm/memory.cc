#include "cinn/backend/cpu/llvm/memory.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <span>

#include "cinn/backend/cpu/llvm/instructions.h"
#include "cinn/backend/cpu/llvm/shuffles.h"
#include "cinn/runtime/kernel_abi.h"

namespace cinn::backend::cpu {
namespace {

using ir::IrNodeTy;

constexpr int kMaxMaskedStride = 4;

/// The address of the first field of the same records.
Address Records(Address address) {
  address.offset = address.records;
  return address;
}

class AccessEmitter {
 public:
  AccessEmitter(LlvmWriter& out, const Address& address)
      : out_(out),
        at_(address),
        stored_(StoredType(address.type)),
        element_(TypeName(stored_)),
        vector_(TypeName(stored_, address.lanes)),
        suffix_(TypeSuffix(stored_, address.lanes)) {}

  Value Load() {
    if (at_.lanes == 1) return LoadPlain(GuardedPointer(), 1);
    if (at_.may_be_idle && at_.offset.lanes == 1 && !at_.stride.defined()) return LoadShared();
    const int64_t stride = at_.constant_stride.value_or(0);
    if (at_.records.defined()) return AccessEmitter(out_, Records(at_)).LoadField();
    // Narrow elements have no masked loads, and two plain ones are up to twice as fast as one.
    if (stride == 1 && at_.active != 0 && (stored_.bytes() < 4 || at_.active <= 3 || at_.is_fresh))
      return LoadFirstLanes();
    if (stride == 1 && !at_.mask.defined())
      return LoadPlain(VectorPointer(0, at_.lanes), at_.lanes);
    if (!at_.mask.defined() && stride != 0 && std::abs(stride) <= kMaxShuffledStride)
      return LoadStrided(static_cast<int>(stride));
    if (stride == 1) return LoadMasked("load", "p0" + suffix_, GuardedPointer());
    if (at_.mask.defined() && stride > 1 && stride <= kMaxMaskedStride)
      return LoadSpreadOut(stride);
    if (KnownLanes() == 0) return LoadMasked("gather", PointersSuffix(), Pointers());
    // Quicker than a gather instruction on most processors.
    Value result{"zeroinitializer", stored_, at_.lanes};
    for (int i = 0; i < KnownLanes(); ++i) {
      const Value lane = LoadPlain(LanePointer(i), 1);
      result = out_.Emit(stored_, at_.lanes, "insertelement ", result, ", ", lane, ", i32 ", i);
    }
    return result;
  }

  void Store(const Value& value, bool streaming) {
    const bool contiguous = at_.constant_stride == 1;
    if (at_.lanes == 1 && !streaming) {
      out_.Line("store ", value, ", ", GuardedPointer(), ", align 1");
    } else if ((contiguous || at_.lanes == 1) && !at_.mask.defined()) {
      const std::string pointer = VectorPointer(0, at_.lanes);
      out_.Line("store ", value, ", ", pointer, ", align ",
                streaming ? Str(runtime::kOutputAlignment, ", !nontemporal !{i32 1}") : "1");
    } else if (contiguous && at_.active != 0) {
      // In pieces, which is several times as fast as a masked store on some processors.
      const Value first = out_.Shuffle(value, value, at_.active, std::identity());
      out_.Line("store ", first, ", ", VectorPointer(0, at_.active), ", align 1");
    } else if (contiguous) {
      StoreMasked("store", "p0" + suffix_, value, VectorPointer(0, at_.lanes));
    } else if (KnownLanes() == 0) {
      StoreMasked("scatter", PointersSuffix(), value, Pointers());
    } else {
      for (int i = 0; i < KnownLanes(); ++i) {
        const Value lane = out_.Emit(stored_, 1, "extractelement ", value, ", i32 ", i);
        out_.Line("store ", lane, ", ", LanePointer(i), ", align 1");
      }
    }
  }

  void StoreRecords(std::vector<Value> fields) {
    const int count = static_cast<int>(fields.size());
    if (HasRecordInstructions(count)) {
      fields.resize(std::bit_ceil(fields.size()), fields.back());
      const auto join = [&](int f) {
        return out_.Shuffle(fields[f], fields[f + 1], 2 * at_.lanes, std::identity());
      };
      if (count > 2) fields = {join(0), join(2)};
      fields = {out_.Shuffle(fields[0], fields[1], count * at_.lanes,
                             [&](int i) { return i % count * at_.lanes + i / count; })};
    } else {
      fields = Interleave(out_, fields);
    }
    for (int64_t p = 0; p < std::ssize(fields); ++p)
      out_.Line("store ", fields[p], ", ", VectorPointer(p * at_.lanes, fields[p].lanes),
                ", align 1");
  }

  void Prefetch() {
    for (int i = 0; i < at_.lanes; i += kCacheLineBytes / stored_.bytes()) {
      const std::string line = "i8* " + out_.Define("bitcast ", LanePointer(i), " to i8*");
      // To read, into the second-level cache, as data.
      out_.CallIntrinsic("void", "prefetch.p0i8", {line, "i32 0", "i32 2", "i32 1"});
    }
  }

 private:
  /// How many first lanes are active, or 0 if only a call can tell.
  int KnownLanes() const { return at_.mask.defined() ? at_.active : at_.lanes; }

  std::string Step(const std::string& pointer, const Value& offset) {
    if (offset.name == "0") return pointer;  // A stack slot with an offset would stay in memory.
    return Str(element_, "* ",
               out_.Define("getelementptr ", element_, ", ", pointer, ", ", offset));
  }

  const std::string& First() {
    if (!first_.empty()) return first_;
    first_ = Step(Step(Str(element_, "* ", at_.base), at_.offset), IndexConstant(at_.displacement));
    return first_;
  }

  std::string LanePointer(int lane) {
    if (at_.offset.lanes > 1) {
      return Step(Str(element_, "* ", at_.base),
                  out_.Shuffle(at_.offset, at_.offset, 1, [&](int) { return lane; }));
    }
    if (lane == 0 || !at_.stride.defined()) return First();
    if (at_.constant_stride) return Step(First(), IndexConstant(lane * *at_.constant_stride));
    return Step(First(), EmitBinary(out_, IrNodeTy::Mul, at_.stride, IndexConstant(lane)));
  }

  std::string VectorPointer(int64_t shift, int lanes) {
    std::string start = shift == 0 ? First() : Step(First(), IndexConstant(shift));
    if (lanes == 1) return start;
    const std::string type = TypeName(stored_, lanes) + "*";
    return Str(type, " ", out_.Define("bitcast ", start, " to ", type));
  }

  /// An access that is wholly idle goes to the stack instead. A scalar one then needs no branch,
  /// and a masked one stays off unmapped pages, where it takes hundreds of cycles.
  std::string GuardedPointer() {
    std::string pointer = VectorPointer(0, at_.lanes);
    if (!at_.may_be_idle) return pointer;
    const std::string harmless = out_.Allocate(stored_, at_.lanes);
    if (at_.lanes == 1) out_.Line("store ", element_, " zeroinitializer, ", harmless);
    return Str(vector_, "* ",
               out_.Define("select ", EmitAny(out_, at_.mask), ", ", pointer, ", ", harmless));
  }

  std::string Pointers() {
    const std::string base = Step(Str(element_, "* ", at_.base), IndexConstant(at_.displacement));
    Value offsets = out_.Splat(at_.offset, at_.lanes);
    if (at_.stride.defined()) {
      const Value steps = EmitBinary(out_, IrNodeTy::Mul, out_.Splat(at_.stride, at_.lanes),
                                     LaneNumbers(Int(64), at_.lanes));
      offsets = EmitBinary(out_, IrNodeTy::Add, offsets, steps);
    }
    return Str("<", at_.lanes, " x ", element_, "*> ",
               out_.Define("getelementptr ", element_, ", ", base, ", ", offsets));
  }
  std::string PointersSuffix() const { return Str("v", at_.lanes, "p0", TypeSuffix(stored_, 1)); }

  std::string Mask() {
    return (at_.mask.defined() ? at_.mask : out_.Splat({"true", Bool()}, at_.lanes)).str();
  }

  /// LLVM knows NEON's instructions for such records, and good sequences for those of bytes, if it
  /// sees them as one long vector.
  bool HasRecordInstructions(int fields) const {
    return fields <= 4 && at_.lanes * stored_.bytes() <= 16;
  }

  /// All lanes read one element, and only their guards differ. That needs no gather.
  Value LoadShared() {
    Address one = at_;
    one.lanes = 1;
    const Value all = out_.Splat(AccessEmitter(out_, one).Load(), at_.lanes);
    return EmitSelect(out_, at_.mask, all, {"zeroinitializer", stored_, at_.lanes});
  }

  Value LoadField() {
    const auto fields = static_cast<int>(at_.constant_stride.value_or(1));
    if (HasRecordInstructions(fields)) {
      const Value all = LoadPlain(VectorPointer(0, fields * at_.lanes), fields * at_.lanes);
      return out_.Shuffle(all, all, at_.lanes, [&](int i) { return at_.field + i * fields; });
    }
    return PickField(out_, LoadPieces(0, fields * at_.lanes), at_.field);
  }

  Value LoadStrided(int stride) {
    const int span = (at_.lanes - 1) * std::abs(stride) + 1;
    std::vector<Value> pieces = LoadPieces(stride > 0 ? 0 : 1 - span, span);
    pieces.resize(std::abs(stride), pieces.back());
    const Value picked = PickField(out_, std::move(pieces), 0);
    if (stride > 0) return picked;
    return out_.Shuffle(picked, picked, at_.lanes, [&](int i) { return at_.lanes - 1 - i; });
  }

  /// `count` elements from `first` on, in whole vectors. Nothing past them is read.
  std::vector<Value> LoadPieces(int first, int count) {
    std::vector<Value> pieces;
    for (int start = 0; start < count; start += at_.lanes) {
      const int excess = std::max(start + at_.lanes - count, 0);
      const Value piece = LoadPlain(VectorPointer(first + start - excess, at_.lanes), at_.lanes);
      pieces.push_back(excess == 0 ? piece : out_.Shuffle(piece, piece, at_.lanes, [&](int i) {
        return i + excess;
      }));
    }
    return pieces;
  }

  /// One masked load of the whole broadcast, in which the elements between the lanes are idle.
  Value LoadSpreadOut(int64_t stride) {
    Address all = at_;
    all.lanes *= static_cast<int>(std::bit_ceil<uint64_t>(stride));
    all.constant_stride = 1;
    all.active = 0;
    all.mask =
        out_.Shuffle(at_.mask, out_.Splat({"false", Bool()}, at_.lanes), all.lanes, [&](int i) {
          return i % stride == 0 ? std::min<int64_t>(i / stride, at_.lanes) : at_.lanes;
        });
    const Value stretch = AccessEmitter(out_, all).Load();
    return out_.Shuffle(stretch, stretch, at_.lanes, [&](int i) { return i * stride; });
  }

  Value LoadFirstLanes() {
    const Value first = LoadPlain(VectorPointer(0, at_.active), at_.active);
    if (at_.active == 1)
      return out_.Emit(stored_, at_.lanes, "insertelement ", vector_, " zeroinitializer, ", first,
                       ", i32 0");
    return out_.Shuffle(first, {"zeroinitializer", stored_, at_.active}, at_.lanes,
                        [&](int i) { return std::min(i, at_.active); });
  }

  Value LoadPlain(const std::string& pointer, int lanes) {
    return out_.Emit(stored_, lanes, "load ", TypeName(stored_, lanes), ", ", pointer, ", align 1");
  }

  Value LoadMasked(std::string_view kind, const std::string& pointer_suffix,
                   const std::string& pointer) {
    return {out_.CallIntrinsic(vector_, Str("masked.", kind, ".", suffix_, ".", pointer_suffix),
                               {pointer, "i32 1", Mask(), vector_ + " zeroinitializer"}),
            stored_, at_.lanes};
  }

  void StoreMasked(std::string_view kind, const std::string& pointer_suffix, const Value& value,
                   const std::string& pointer) {
    out_.CallIntrinsic("void", Str("masked.", kind, ".", suffix_, ".", pointer_suffix),
                       {value.str(), pointer, "i32 1", Mask()});
  }

  LlvmWriter& out_;
  const Address& at_;
  Type stored_;
  std::string element_;
  std::string vector_;
  std::string suffix_;
  std::string first_;
};

}  // namespace

Value EmitLoad(LlvmWriter& out, const Address& address) {
  return EmitCast(out, AccessEmitter(out, address).Load(), address.type);
}

void EmitStore(LlvmWriter& out, const Address& address, const Value& value, bool streaming) {
  const Value stored = out.Splat(EmitCast(out, value, StoredType(address.type)), address.lanes);
  AccessEmitter(out, address).Store(stored, streaming);
}

void EmitFields(LlvmWriter& out, std::vector<Field> fields) {
  while (!fields.empty()) {
    const Address records = Records(fields[0].address);
    const auto rest = std::stable_partition(fields.begin(), fields.end(), [&](const Field& field) {
      return field.address.base == records.base &&
             field.address.first_record == records.first_record;
    });
    std::vector<Value> values(records.constant_stride.value_or(0));
    for (const auto& [address, value] : std::span(fields.begin(), rest))
      values[address.field] = value;
    if (std::ranges::all_of(values, &Value::defined)) {
      for (Value& value : values) value = EmitCast(out, value, StoredType(records.type));
      AccessEmitter(out, records).StoreRecords(std::move(values));
    } else {
      for (const auto& [address, value] : std::span(fields.begin(), rest))
        EmitStore(out, address, value);
    }
    fields.erase(fields.begin(), rest);
  }
}

void EmitPrefetch(LlvmWriter& out, const Address& address) {
  AccessEmitter(out, address).Prefetch();
}

}  // namespace cinn::backend::cpu
