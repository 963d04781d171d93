#include "cinn/ir/expr.h"

#include <algorithm>
#include <memory>

#include "cinn/common/global_lock.h"

namespace cinn::ir {
namespace {

/// Every live node, held weakly. Guarded by GlobalLock::kExprTable.
class NodeTable {
 public:
  static NodeTable& Get() {
    static auto* const kTable = new NodeTable;  // Outlives every static Expr.
    return *kTable;
  }

  /// A new reference to the node that equals `wanted`, or null.
  Node* Acquire(const Node& wanted) {
    for (Node* node = Bucket(wanted.hash); node != nullptr; node = node->next) {
      if (!Equal(*node, wanted)) continue;
      // At zero, another thread is about to remove the node, and it must stay dead.
      for (int count = node->references.load(); count > 0;) {
        if (node->references.compare_exchange_weak(count, count + 1)) return node;
      }
    }
    return nullptr;
  }

  void Insert(Node* node) {
    if (size_ >= buckets_.size()) Grow();
    Link(node);
    ++size_;
  }

  void Remove(const Node* node) {
    Node** link = &Bucket(node->hash);
    while (*link != node) link = &(*link)->next;
    *link = node->next;
    --size_;
  }

 private:
  static bool Equal(const Node& a, const Node& b) {
    return a.hash == b.hash && a.kind == b.kind && a.type == b.type && a.payload == b.payload &&
           a.operands == b.operands && a.name == b.name;
  }

  Node*& Bucket(uint64_t hash) { return buckets_[hash & (buckets_.size() - 1)]; }
  void Link(Node* node) { node->next = std::exchange(Bucket(node->hash), node); }

  void Grow() {
    for (Node* node : std::exchange(buckets_, std::vector<Node*>(buckets_.size() * 2))) {
      while (node != nullptr) Link(std::exchange(node, node->next));
    }
  }

  std::vector<Node*> buckets_ = std::vector<Node*>(4096);
  size_t size_ = 0;
};

AxisSet FreeAxes(const Node& node) {
  if (node.kind == IrNodeTy::Axis) return AxisSet{1} << node.payload;
  const bool binds = node.kind == IrNodeTy::Reduce;
  AxisSet axes = 0;
  for (size_t i = 0; i < node.operands.size(); ++i) {
    axes = binds && i > 0 ? axes & ~node.operands[i].axes() : axes | node.operands[i].axes();
  }
  return axes;
}

}  // namespace

Expr::Expr(int32_t value)
    : Expr(Make(IrNodeTy::IntImm, Int(32), {}, static_cast<uint32_t>(value))) {}

Expr::Expr(float value)
    : Expr(Make(IrNodeTy::FloatImm, Float(32), {},
                static_cast<int64_t>(Scalar(value).ToBits(Float(32))))) {}

Expr::Expr(std::string_view text)
    : Expr(Make(IrNodeTy::StringImm, common::String(), {}, 0, std::string(text))) {}

Expr Expr::Make(IrNodeTy kind, Type type, std::vector<Expr> operands, int64_t payload,
                std::string name) {
  uint64_t hash = HashCombine(
      static_cast<uint64_t>(kind) << 16 | static_cast<uint64_t>(type.kind()) << 8 | type.bits(), 1);
  hash = HashCombine(hash, payload);
  // A second round carries the payload's high bits, where round floats differ, down to the bucket.
  hash = HashCombine(hash, name.size());
  for (const char c : name) hash = HashCombine(hash, c);
  int depth = 0;
  for (const Expr& operand : operands) {
    hash = HashCombine(hash, operand.hash());
    depth = std::max(depth, operand.depth() + 1);
  }
  // Declared before the lock: dropping an unused node releases its operands, which takes the lock.
  auto node =
      std::make_unique<Node>(kind, type, std::move(operands), payload, std::move(name), hash);
  node->axes = FreeAxes(*node);
  node->depth = depth;

  Expr result;
  const auto lock = Lock(GlobalLock::kExprTable);
  result.node_ = NodeTable::Get().Acquire(*node);
  if (result.node_ == nullptr) {
    NodeTable::Get().Insert(node.get());
    result.node_ = node.release();
  }
  return result;
}

// A loop rather than nested destructors, so that a deep expression cannot overflow the stack.
void Expr::Free(Node* node) noexcept {
  const auto lock = Lock(GlobalLock::kExprTable);
  Node* dead = nullptr;
  const auto retire = [&](Node* unused) {
    NodeTable::Get().Remove(unused);
    unused->next = std::exchange(dead, unused);
  };
  retire(node);
  while (dead != nullptr) {
    const std::unique_ptr<Node> current(std::exchange(dead, dead->next));
    for (Expr& operand : current->operands) {
      Node* child = std::exchange(operand.node_, nullptr);
      if (child->references.fetch_sub(1, std::memory_order_acq_rel) == 1) retire(child);
    }
  }
}

}  // namespace cinn::ir
