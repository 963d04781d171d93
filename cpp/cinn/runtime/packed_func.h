// Functions with one signature for every language, and the registry that finds them by name.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "cinn/ir/expr.h"
#include "cinn/runtime/tensor.h"

namespace cinn::runtime {

/// An argument or result of a PackedFunc.
class CINNValue {
 public:
  using List = std::vector<CINNValue>;
  using Content =
      std::variant<std::monostate, bool, int64_t, double, std::string, ir::Expr, Tensor, List>;

  CINNValue() = default;
  template <class T>
    requires(!std::same_as<T, CINNValue> && std::constructible_from<Content, T>)
  CINNValue(T value) : content_(std::move(value)) {}

  bool defined() const { return content_.index() != 0; }
  const Content& content() const { return content_; }
  template <class T>
  bool is() const {
    return std::holds_alternative<T>(content_);
  }

  /// The content, or a TypeError. An integer also serves as a float, and as any integer type that
  /// holds it.
  template <class T>
  T as() const {
    if constexpr (std::floating_point<T>) {
      return is<int64_t>() ? static_cast<T>(Get<int64_t>()) : static_cast<T>(Get<double>());
    } else if constexpr (std::integral<T> && !std::same_as<T, bool>) {
      const int64_t number = Get<int64_t>();
      if (!std::in_range<T>(number)) {
        throw ValueError("expected an int that fits ", DtypeOf<T>(), ", got ", number);
      }
      return static_cast<T>(number);
    } else {
      return Get<T>();
    }
  }

  std::string_view TypeName() const;

 private:
  template <class T>
  const T& Get() const {
    if (!is<T>()) throw TypeError("expected ", CINNValue(T{}).TypeName(), ", got ", TypeName());
    return std::get<T>(content_);
  }

  Content content_;
};

class PackedFunc {
 public:
  using Args = std::span<const CINNValue>;
  using Body = std::function<CINNValue(Args)>;

  PackedFunc() = default;
  explicit PackedFunc(Body body) : body_(std::make_shared<const Body>(std::move(body))) {}

  /// Wraps a function with typed parameters, and checks the arguments of each call against them.
  template <class Function>
  static PackedFunc Typed(Function function) {
    return FromTyped(std::function(std::move(function)));
  }

  CINNValue Call(Args args) const;
  template <class... Values>
  CINNValue operator()(Values... values) const {
    return Call(CINNValue::List{CINNValue(std::move(values))...});
  }

  /// Equal functions share a body.
  bool operator==(const PackedFunc&) const = default;
  size_t hash() const { return std::hash<std::shared_ptr<const Body>>()(body_); }

 private:
  template <class Result, class... Parameters>
  static PackedFunc FromTyped(std::function<Result(Parameters...)> function) {
    return PackedFunc([function = std::move(function)](Args args) {
      if (args.size() != sizeof...(Parameters)) {
        throw TypeError("expected ", sizeof...(Parameters), " arguments, got ", args.size());
      }
      const auto call = [&]<size_t... I>(std::index_sequence<I...>) {
        return function(args[I].template as<std::decay_t<Parameters>>()...);
      };
      if constexpr (std::is_void_v<Result>) {
        call(std::index_sequence_for<Parameters...>());
        return CINNValue();
      } else {
        return CINNValue(call(std::index_sequence_for<Parameters...>()));
      }
    });
  }

  std::shared_ptr<const Body> body_;
};

/// Safe to use from any thread, and from inside a registered function.
class Registry {
 public:
  static void Register(const std::string& name, PackedFunc function, bool override = false);
  static std::optional<PackedFunc> Get(const std::string& name);
  /// Whether there was such a function.
  static bool Remove(const std::string& name);
  static std::vector<std::string> ListNames();
};

}  // namespace cinn::runtime

namespace cinn {
using runtime::CINNValue;
using runtime::PackedFunc;
using runtime::Registry;
}  // namespace cinn
