// The built-ins that ask about values and nodes.

#include <algorithm>

#include "engine/builtins.hpp"
#include "engine/compare.hpp"
#include "engine/convert.hpp"
#include "regraft/io.hpp"

namespace regraft::engine {
namespace {

/// A list stands for the constant that it would become: a setting is a list in one opset and a tensor in another.
Datum shape_of(Context& context, const Datum& subject) {
  if (const auto* list = subject.as<List>()) return context.list({{integer(list->count)}});
  if (to_real(subject)) return List{};
  const auto* value = subject.as<ValueId>();
  if (value == nullptr) return context.unknown("{} has no shape", subject);
  const auto& shape = context.facts(*value).shape;
  return shape ? dims_to_list(context, *shape) : context.unknown("rank unknown for {}", subject);
}

template <class Function>
Datum with_dtype(Context& context, const Datum& subject, Function function) {
  const auto* value = subject.as<ValueId>();
  const DType dtype = value != nullptr ? context.facts(*value).dtype : to_dtype(subject).value_or(DType::Unknown);
  return dtype != DType::Unknown ? Datum(function(dtype)) : context.unknown("element type unknown for {}", subject);
}

template <class Function>
Datum with_value(Context& context, const Datum& subject, Function function) {
  const auto* value = subject.as<ValueId>();
  return value != nullptr ? Datum(function(*value)) : context.unknown("{} is not a value of the graph", subject);
}

/// The dimensions of a value, or a list of dimensions itself.
std::optional<analysis::Dims> dims_of(Context& context, const Datum& subject) {
  const Datum shape = subject.is<List>() ? subject : shape_of(context, subject);
  if (!shape.is<List>()) return std::nullopt;
  analysis::Dims dims;
  for (const Datum& item : shape.as<List>()->items()) {
    if (!to_dim(item)) return std::nullopt;
    dims.push_back(*to_dim(item));
  }
  return dims;
}

/// The dynamo exporter lists the scopes, the node's own last: "['', 'encoder', 'encoder.fc', 'linear']".
std::string_view innermost_module(std::string_view scopes) {
  for (int quote = 0; quote < 3; ++quote) scopes = scopes.substr(0, std::min(scopes.rfind('\''), scopes.size()));
  const std::size_t start = scopes.rfind('\'');
  return start == std::string_view::npos ? std::string_view() : scopes.substr(start + 1);
}

/// TorchScript names a node "/encoder/layer.0/fc/Gemm", and repeats a container's name: "/layer1/layer1.0/conv1/Conv".
std::string module_in_name(std::string_view name) {
  std::string path;
  std::size_t last = 0;
  if (!name.starts_with('/')) return path;
  for (std::size_t start = 1, end = 0; (end = name.find('/', start)) != std::string_view::npos; start = end + 1) {
    const std::string_view part = name.substr(start, end - start);
    if (!path.empty() && part.starts_with(path.substr(last) + '.')) {
      path.resize(last);
    } else if (!path.empty()) {
      path += '.';
    }
    last = path.size();
    path += part;
  }
  return path;
}

}  // namespace

Datum builtin::shape(Context& context, Arguments arguments) { return shape_of(context, arguments[0]); }

Datum builtin::rank(Context& context, Arguments arguments) {
  const Datum dims = shape(context, arguments);
  return dims.is<List>() ? integer(dims.as<List>()->count) : dims;
}

Datum builtin::dim(Context& context, Arguments arguments) {
  const Datum lookup[] = {shape(context, arguments), arguments[1]};
  return lookup[0].is<List>() ? index(context, lookup) : lookup[0];
}

Datum builtin::size(Context& context, Arguments arguments) {
  const Datum dims = shape(context, arguments);
  return dims.is<List>() ? product(context, {&dims, 1}) : dims;
}

Datum builtin::dtype(Context& context, Arguments arguments) {
  return with_dtype(context, arguments[0], std::identity());
}

Datum builtin::is_float(Context& context, Arguments arguments) {
  return with_dtype(context, arguments[0], is_floating);
}

Datum builtin::is_int(Context& context, Arguments arguments) { return with_dtype(context, arguments[0], is_integer); }

Datum builtin::is_signed(Context& context, Arguments arguments) {
  return with_dtype(context, arguments[0], regraft::is_signed);
}

Datum builtin::bits(Context& context, Arguments arguments) {
  return with_dtype(context, arguments[0], [](DType dtype) { return integer(bit_width(dtype)); });
}

Datum builtin::lossless(Context& context, Arguments arguments) {
  return with_dtype(context, arguments[0], [&](DType from) {
    return with_dtype(context, arguments[1], [&](DType to) { return is_lossless_cast(from, to); });
  });
}

Datum builtin::broadcasts_to(Context& context, Arguments arguments) {
  const std::optional<analysis::Dims> small = dims_of(context, arguments[0]);
  if (small && small->empty()) return true;
  const std::optional<analysis::Dims> large = dims_of(context, arguments[1]);
  return verdict(context, small && large ? engine::broadcasts_to(context, *small, *large) : std::nullopt, arguments);
}

Datum builtin::is_const(Context& context, Arguments arguments) {
  const auto* value = arguments[0].as<ValueId>();
  return value != nullptr ? context.analysis.is_constant(*value) : is_static(context, arguments);
}

Datum builtin::is_static(Context& context, Arguments arguments) {
  const Datum subject = arguments[0].is<ValueId>() ? shape(context, arguments) : arguments[0];
  const auto is_plain = [](const Datum& item) {
    return item.is<Integer>() ? item.as<Integer>()->value.is_number() : to_real(item).has_value();
  };
  return subject.is<List>() ? std::ranges::all_of(subject.as<List>()->items(), is_plain) : is_plain(subject);
}

Datum builtin::values(Context& context, Arguments arguments) { return elements_of(context, arguments[0]); }

Datum builtin::scalar(Context& context, Arguments arguments) {
  const auto* value = arguments[0].as<ValueId>();
  if (value != nullptr && context.analysis.is_constant(*value)) {
    Datum why;
    const Tensor tensor = constant_of(context, *value, why);
    if (!tensor) return why;
    const std::span<const std::byte> bytes = tensor.bytes();
    const std::size_t width = tensor.size() == 0 ? 0 : bytes.size() / tensor.size();
    if (width != 0 && std::ranges::equal(bytes.subspan(width), bytes.first(bytes.size() - width)))
      return element_of(tensor, 0);
  } else if (const Datum elements = elements_of(context, arguments[0]); const List* list = elements.as<List>()) {
    const auto is_first = [&](const Datum& item) { return engine::equal(context, item, *list->first) == true; };
    if (list->count != 0 && std::ranges::all_of(list->items(), is_first)) return *list->first;
  } else {
    return elements;
  }
  return context.unknown("the elements of {} are not all one number", arguments[0]);
}

Datum builtin::tensor(Context& context, Arguments arguments) {
  Shape fixed;
  if (arguments.size() > 2) {
    const std::optional<analysis::Dims> dims = arguments[2].is<List>() ? dims_of(context, arguments[2]) : std::nullopt;
    if (!dims || !std::ranges::all_of(*dims, &analysis::Dim::is_number)) {
      return context.unknown("{} is not a fixed shape", arguments[2]);
    }
    std::ranges::transform(*dims, std::back_inserter(fixed), &analysis::Dim::number);
  }
  return with_dtype(context, arguments[1], [&](DType dtype) {
    return make_constant(context, arguments[0], dtype, arguments.size() > 2 ? &fixed : nullptr);
  });
}

Datum builtin::op(Context& context, Arguments arguments) {
  return with_value(context, arguments[0], [&](ValueId value) -> Datum {
    const NodeId node = context.model.producer(value);
    return node ? Datum(context.model.op(node)) : None{};
  });
}

Datum builtin::name(Context& context, Arguments arguments) {
  return with_value(context, arguments[0], [&](ValueId value) {
    const NodeId node = context.model.producer(value);
    return node ? context.model.name(node) : context.model.name(value);
  });
}

Datum builtin::value_name(Context& context, Arguments arguments) {
  return with_value(context, arguments[0], [&](ValueId value) { return context.model.name(value); });
}

Datum builtin::metadata(Context& context, Arguments arguments) {
  const auto* key = arguments[1].as<std::string_view>();
  if (key == nullptr) return misapplied(context, "metadata", arguments);
  return with_value(context, arguments[0], [&](ValueId value) {
    const NodeId node = context.model.producer(value);
    return node ? regraft::metadata(context.model, node, *key) : std::string_view();
  });
}

Datum builtin::module(Context& context, Arguments arguments) {
  return with_value(context, arguments[0], [&](ValueId value) {
    const NodeId node = context.model.producer(value);
    if (!node) return std::string_view();
    const std::string_view scopes = regraft::metadata(context.model, node, "pkg.torch.onnx.name_scopes");
    return scopes.empty() ? context.keep(module_in_name(context.model.name(node))) : innermost_module(scopes);
  });
}

Datum builtin::readers(Context& context, Arguments arguments) {
  return with_value(context, arguments[0], [&](ValueId value) {
    context.counted.push_back(value);
    return integer(context.model.reader_count(value) + (context.model.is_output(value) ? 1 : 0));
  });
}

Datum builtin::is_output(Context& context, Arguments arguments) {
  return with_value(context, arguments[0], [&](ValueId value) { return context.model.is_output(value); });
}

Datum builtin::opset(Context& context, Arguments arguments) {
  if (arguments.empty()) return integer(context.opset);
  const auto* domain = arguments[0].as<std::string_view>();
  if (domain == nullptr) return misapplied(context, "opset", arguments);
  return integer(context.model.opset(context.graph, Op(*domain, "Op").domain()));
}

Datum builtin::new_opset(Context& context, Arguments /*arguments*/) { return integer(context.new_opset); }

Datum builtin::matches(Context& context, Arguments arguments) {
  if (!std::ranges::all_of(arguments, &Datum::is<std::string_view>)) return misapplied(context, "matches", arguments);
  return context.regexes.search(*arguments[1].as<std::string_view>(), *arguments[0].as<std::string_view>());
}

}  // namespace regraft::engine
