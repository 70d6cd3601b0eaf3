#include "core/format/tiff/stack_array.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/array/box_copy.hpp"
#include "core/array/strided_copy.hpp"
#include "core/format/chunked_array.hpp"
#include "core/format/flat_array.hpp"
#include "core/format/tiff/page_reader.hpp"

namespace headrace::tiff {
namespace {

Shape as_shape(const PageIndex& extents) { return {extents.begin(), extents.end()}; }

bool lies_in_one_run(const Stack& stack) {
  Index offset = stack.pages.front().offset;
  return std::ranges::all_of(stack.pages, [&](const Page& page) {
    return page.is_flat() &&
           page.offset == std::exchange(offset, page.offset + stack.geometry().stored_bytes());
  });
}

/// A tile, less what lies outside the page; or a band of rows that cuts no compressed strip.
PageIndex chunk_of(const Stack& stack) {
  constexpr Index kBandBytes = 256 * kKiB;
  const Geometry& geometry = stack.geometry();
  Index unit = 1;
  for (const Page& page : stack.pages) {
    if (geometry.tile || !page.form->is_compressed() || unit == geometry.extents[row]) continue;
    const Index factor = page.form->strip_rows / std::gcd(unit, page.form->strip_rows);
    unit = factor > geometry.extents[row] / unit ? geometry.extents[row] : unit * factor;
  }
  PageIndex chunk = geometry.piece(geometry.tile ? 0 : band_rows(geometry, kBandBytes, unit));
  for (const PageAxis axis : {depth, row, column}) {
    chunk[axis] = std::min(chunk[axis], geometry.extents[axis]);
  }
  return chunk;
}

class Store final : public ChunkStore {
 public:
  Store(std::shared_ptr<Contents> contents, Stack stack, std::vector<std::byte> fill)
      : contents_(std::move(contents)),
        stack_(std::move(stack)),
        fill_(std::move(fill)),
        chunk_(chunk_of(stack_)) {
    const Geometry& geometry = stack_.geometry();
    const PageIndex whole = geometry.tile.value_or(chunk_);
    if (whole != chunk_) tile_bytes_ = volume(as_shape(whole)) * size_of(geometry.dtype);
    if (geometry.is_packed())
      needs_.packed = whole[depth] * whole[row] * geometry.stored_row_bytes();
    for (const Page& page : stack_.pages) {
      if (page.form->is_compressed()) needs_.stored = std::max(needs_.stored, page.largest);
      if (page.form->predictor == PREDICTOR_FLOATINGPOINT) needs_.row = geometry.stored_row_bytes();
    }
  }

  [[nodiscard]] Chunking chunking() const {
    return {.encoding = {stack_.geometry().dtype, std::endian::native},
            .shape = stack_.series.shape,
            .chunks = stack_.placement.chunks(chunk_)};
  }
  [[nodiscard]] Index workspace_bytes() const override {
    return Workspace::room_for(tile_bytes_) + needs_.workspace_bytes();
  }
  std::unique_ptr<Access> access(Workspace workspace) override {
    return std::make_unique<Loader>(*this, workspace);
  }

 private:
  class Loader final : public Access {
   public:
    Loader(const Store& store, Workspace workspace)
        : store_(&store),
          tile_(workspace.take(store.tile_bytes_)),
          reader_(*store.contents_->file(), store.contents_->source().byte_order(), store.fill_,
                  store.needs_, workspace) {}

    bool load(const ChunkIndex& index, Bytes chunk) override {
      const Stack& stack = store_->stack_;
      const Geometry& geometry = stack.geometry();
      const Index page = stack.placement.page_of(index);
      const PageIndex within = stack.placement.within_page(index);
      reader_.turn_to(stack.pages[page], stack.series.pages[page]);
      if (!geometry.tile) {
        reader_.read_rows(within[plane], within[row] * store_->chunk_[row], chunk);
        return true;
      }
      reader_.read_tile(geometry.piece_number(*geometry.tile, within),
                        tile_.empty() ? chunk : tile_);
      if (tile_.empty()) return true;
      const Shape shape = as_shape(store_->chunk_);
      BoxCopy(shape, c_strides(shape), c_strides(as_shape(*geometry.tile)),
              size_of(geometry.dtype))(chunk.data(), tile_.data(), strided_copy);
      return true;
    }

    void store(const ChunkIndex& /*index*/, ConstBytes /*chunk*/) override {
      throw Error(ErrorKind::internal, "an input cannot be written");
    }

   private:
    const Store* store_;
    Bytes tile_;
    PageReader reader_;
  };

  std::shared_ptr<Contents> contents_;
  Stack stack_;
  std::vector<std::byte> fill_;
  PageIndex chunk_;
  Index tile_bytes_ = 0;  // unless a tile is larger than the page
  PageReader::Needs needs_;
};

}  // namespace

std::shared_ptr<Array> stack_array(std::shared_ptr<Contents> contents, Stack stack,
                                   std::vector<std::byte> fill) {
  const std::string path = contents->path();
  const Geometry& geometry = stack.geometry();
  const Layout layout = Layout::c_order(geometry.dtype, stack.series.shape);
  if (lies_in_one_run(stack)) {
    contents->source().require(stack.pages.front().offset, layout.bytes());
    return flat_array(contents->file(), layout, stack.pages.front().offset,
                      contents->source().byte_order());
  }
  if (const Index count = volume(layout.shape) / volume(geometry.shape());
      count != std::ssize(stack.pages)) {
    throw Error(ErrorKind::input, "{} is incomplete: it describes {} pages, and has {}", path,
                count, stack.pages.size());
  }
  if (geometry.tile) {
    const Shape tile = as_shape(*geometry.tile);
    Chunking{{geometry.dtype}, tile, tile}.check(path, ErrorKind::input);
  }
  const auto store =
      std::make_shared<Store>(std::move(contents), std::move(stack), std::move(fill));
  store->chunking().check(path, ErrorKind::input);
  return chunked_array(store->chunking(), store, false);
}

}  // namespace headrace::tiff
