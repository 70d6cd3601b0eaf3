#pragma once

#include "core/graph/graph.hpp"

namespace headrace {

/// An input whose length is unknown until it ends has this much added to its number.
inline constexpr std::size_t kFirstStream = std::size_t{1} << 32;

/// The stream that the node is a Source of, or null.
const Source* stream_of(const Node* node);
bool reads_stream(const Node* node);

/// Reshapes an array that reads a stream into as many rows as it fills: the first extent of `shape`
/// is ignored. Elements that are left over are dropped.
const Node* in_whole_rows(Graph& graph, const Node* node, Shape shape);
/// A warning for each time that this dropped any.
std::vector<std::string> dropped_rows(const Graph& graph);

}  // namespace headrace
