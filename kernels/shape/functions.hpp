#pragma once

#include "core/expr/catalog.hpp"

namespace headrace {

/// Indexing, and the functions that rearrange an array or tell its shape.
void add_shape_functions(Catalog& catalog);

// The groups that it adds.
void add_creation(Catalog& catalog);
void add_joining(Catalog& catalog);
void add_pad(Catalog& catalog);
void add_view(Catalog& catalog);

}  // namespace headrace
