#include "core/format/tiff/writing.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "core/format/flat_array.hpp"
#include "core/format/ledger.hpp"
#include "core/format/tiff/directory_writing.hpp"
#include "core/format/tiff/samples.hpp"

namespace headrace::tiff {
namespace {

using DesignPointer = std::shared_ptr<const Design>;

Index flat_end(const Design& design) {
  return design.data_offset + (design.pages * design.form.geometry.stored_bytes());
}

FileWriter start_flat(const DesignPointer& design, const std::shared_ptr<File>& file,
                      const std::shared_ptr<Ledger>& /*ledger*/) {
  const auto extent_of = [design](Index page, Index strip) {
    const Index page_bytes = design->form.geometry.stored_bytes();
    const Index before = strip * design->piece_bytes();
    return Extent{design->data_offset + (page * page_bytes) + before,
                  std::min(design->piece_bytes(), page_bytes - before)};
  };
  file->grow(flat_end(*design));
  return {flat_array(file, Layout::c_order(design->form.geometry.dtype, design->shape),
                     design->data_offset, design->byte_order),
          [=] { write_directories(*file, *design, flat_end(*design), extent_of); }};
}

/// The bytes of the buffers in which a piece is made ready.
struct Needs {
  explicit Needs(const Design& design) {
    const bool changes = design.form.geometry.is_packed() ||
                         design.form.predictor != PREDICTOR_NONE ||
                         design.byte_order != std::endian::native;
    samples = changes ? design.piece_bytes() : 0;
    encoded = design.codec ? design.codec->encoded_bound(design.piece_bytes()) : 0;
  }
  [[nodiscard]] Index workspace_bytes() const {
    return Workspace::room_for(samples) + Workspace::room_for(encoded);
  }

  Index samples;
  Index encoded;
};

/// Appends strips or tiles in the order in which they are ready.
class Store final : public ChunkStore {
 public:
  Store(DesignPointer design, std::shared_ptr<File> file, std::shared_ptr<Ledger> ledger)
      : design_(std::move(design)),
        file_(std::move(file)),
        ledger_(std::move(ledger)),
        extents_(design_->pages * design_->piece_count()),
        end_(design_->data_offset) {
    const auto earlier = ledger_ ? ledger_->take_earlier() : std::vector<Ledger::Entry>();
    if (earlier.empty()) file_->clear();
    for (const auto& [array, chunk, offset, bytes] : earlier) {
      if (chunk < 0 || chunk >= std::ssize(extents_)) {
        throw Unusable(ErrorKind::output, "{} was begun in another shape", file_->path().string());
      }
      extents_[chunk] = {offset, bytes};
      end_ = std::max<Index>(end_, offset + bytes);
    }
  }

  [[nodiscard]] Index workspace_bytes() const override { return Needs(*design_).workspace_bytes(); }
  std::unique_ptr<Access> access(Workspace workspace) override {
    return std::make_unique<Appender>(*this, workspace);
  }

  void finish() const {
    write_directories(*file_, *design_, end_, [&](Index page, Index piece) {
      const Extent& extent = extents_[(page * design_->piece_count()) + piece];
      if (extent.bytes > 0) return extent;
      throw Error(ErrorKind::output, "{} was not written whole: it lacks piece {} of page {}",
                  file_->path().string(), piece, page);
    });
  }

 private:
  class Appender final : public Access {
   public:
    Appender(Store& store, Workspace workspace) : store_(&store), workspace_(workspace) {}

    bool load(const ChunkIndex& /*index*/, Bytes /*chunk*/) override {
      throw Error(ErrorKind::internal, "a TIFF is not read while it is written");
    }
    void store(const ChunkIndex& index, ConstBytes chunk) override {
      store_->append(index, chunk, workspace_);
    }

   private:
    Store* store_;
    Workspace workspace_;
  };

  [[nodiscard]] ConstBytes encode(ConstBytes elements, Index rows, Workspace workspace) const {
    const Form& form = design_->form;
    const Needs needs(*design_);
    ConstBytes ready =
        elements.first(rows * form.geometry.row_elements() * size_of(form.geometry.dtype));
    if (needs.samples > 0) {
      const Bytes samples =
          workspace.take(needs.samples).first(rows * form.geometry.stored_row_bytes());
      if (form.geometry.is_packed()) {
        pack(form.geometry, ready, samples);
      } else if (form.predictor == PREDICTOR_HORIZONTAL) {
        take_differences(form.geometry, ready, samples);
      } else {
        std::ranges::copy(ready, samples.begin());
      }
      if (design_->byte_order != std::endian::native) swap_bytes(form.geometry, samples);
      ready = samples;
    }
    if (!design_->codec) return ready;
    const Bytes encoded = workspace.take(needs.encoded);
    return encoded.first(design_->codec->encode(ready, encoded));
  }

  void append(const ChunkIndex& index, ConstBytes chunk, Workspace workspace) {
    const Geometry& geometry = design_->form.geometry;
    const PageIndex piece = design_->form.piece();
    const PageIndex within = design_->placement.within_page(index);
    const Index rows_left = geometry.extents[row] - (within[row] * piece[row]);
    const ConstBytes bytes =
        encode(chunk, geometry.tile ? piece[row] : std::min(piece[row], rows_left), workspace);

    const Index number = (design_->placement.page_of(index) * design_->piece_count()) +
                         geometry.piece_number(piece, within);
    // A piece that comes again keeps its place.
    Extent& extent = extents_[number];
    if (extent.bytes != std::ssize(bytes)) {
      extent = {end_.fetch_add(std::ssize(bytes)), std::ssize(bytes)};
    }
    if (!design_->is_bigtiff && extent.offset + extent.bytes > UINT32_MAX) {
      throw Error(ErrorKind::output, "{} passes 4 GiB, which needs bigtiff",
                  file_->path().string());
    }
    file_->write_data(extent.offset, bytes);
    if (ledger_) ledger_->add({0, number, extent.offset, extent.bytes});
  }

  DesignPointer design_;
  std::shared_ptr<File> file_;
  std::shared_ptr<Ledger> ledger_;  // may be null
  std::vector<Extent> extents_;
  std::atomic<Index> end_;
};

FileWriter start_pieces(const DesignPointer& design, const std::shared_ptr<File>& file,
                        const std::shared_ptr<Ledger>& ledger) {
  const auto store = std::make_shared<Store>(design, file, ledger);
  return {chunked_array(design->chunking(), store, true), [store] { store->finish(); }};
}

}  // namespace

FilePlan plan_tiff(const NewArray& array) {
  const auto design = std::make_shared<const Design>(array);
  const Blueprint blueprint{design->is_flat()
                                ? Layout::c_order(array.dtype, array.shape)
                                : design->chunking().layout(true, Needs(*design).workspace_bytes()),
                            design->codec ? design->data_offset : flat_end(*design)};
  return {blueprint, std::bind_front(design->is_flat() ? start_flat : start_pieces, design)};
}

}  // namespace headrace::tiff
