#include "core/format/hdf5/dataset.hpp"

#include <linux/limits.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>

#include "core/array/box_copy.hpp"
#include "core/array/strided_copy.hpp"
#include "core/format/flat_array.hpp"
#include "core/format/hdf5/chunk_store.hpp"
#include "core/format/hdf5/filters.hpp"
#include "core/format/hdf5/packed_array.hpp"

namespace headrace::hdf5 {
namespace {

Index bytes_of(const Dataset& dataset) {
  return volume(dataset.shape) * size_of(dataset.encoding.dtype);
}

Chunking chunking_of(const Dataset& dataset) {
  return {.encoding = dataset.encoding, .shape = dataset.shape, .fill = dataset.fill()};
}

void check_stored_size(const Dataset& dataset) {
  const hsize_t stored = H5Dget_storage_size(*dataset.object);
  if (std::cmp_equal(stored, bytes_of(dataset))) return;
  throw Error(ErrorKind::input, "{} is damaged: it has {} bytes for {} {}", dataset.object.where(),
              stored, name_of(dataset.encoding.dtype), to_string(dataset.shape));
}

void check_holds(const File& file, Extent extent) {
  if (extent.offset >= 0 && extent.offset <= file.size() - extent.bytes) return;
  throw Error(ErrorKind::input, "{} is truncated: it has {} bytes, and its data needs {} after {}",
              file.path().string(), file.size(), extent.bytes, extent.offset);
}

std::shared_ptr<Array> flat(const Dataset& dataset, const std::shared_ptr<File>& file,
                            Index offset) {
  check_holds(*file, {offset, bytes_of(dataset)});
  return flat_array(file, Layout::c_order(dataset.encoding.dtype, dataset.shape), offset,
                    dataset.encoding.byte_order);
}

std::shared_ptr<Array> compact(const Dataset& dataset) {
  const Object& object = dataset.object;
  check_stored_size(dataset);
  std::vector<std::byte> data(bytes_of(dataset));
  object.check(H5Dread(*object, *object.own(H5Dget_type(*object)), H5S_ALL, H5S_ALL, H5P_DEFAULT,
                       data.data()));
  return packed_array(chunking_of(dataset), [data = std::move(data)](Index offset, Bytes to) {
    std::copy_n(&data[offset], to.size(), to.data());
  });
}

/// A stretch of a dataset's bytes in a raw file.
struct Segment {
  Index end = 0;  // in the dataset
  std::filesystem::path path;
  Extent extent;
};

std::vector<Segment> segments_of(const Dataset& dataset, int count, Trail& trail) {
  std::vector<Segment> segments;
  Index end = 0;
  for (int number = 0; number < count && end < bytes_of(dataset); ++number) {
    std::string name(PATH_MAX, '\0');
    off_t offset = 0;
    hsize_t room = 0;
    dataset.object.check(
        H5Pget_external(*dataset.creation, number, name.size(), name.data(), &offset, &room));
    name.resize(std::min(name.size(), name.find('\0')));
    const auto bytes = static_cast<Index>(std::min<hsize_t>(room, bytes_of(dataset) - end));
    end += bytes;
    segments.push_back({end, trail.locate(dataset.object, name), {offset, bytes}});
    check_holds(*trail.open(segments.back().path), segments.back().extent);
  }
  if (end < bytes_of(dataset)) {
    throw Error(ErrorKind::input, "{} is damaged: its raw files hold {} of its {} bytes",
                dataset.object.where(), end, bytes_of(dataset));
  }
  return segments;
}

std::shared_ptr<Array> external(const Dataset& dataset, int count,
                                const std::shared_ptr<Reading>& reading) {
  std::vector<Segment> segments = segments_of(dataset, count, reading->trail);
  if (segments.size() == 1) {
    return flat(dataset, reading->trail.open(segments[0].path), segments[0].extent.offset);
  }
  return packed_array(chunking_of(dataset), [segments, reading](Index offset, Bytes to) {
    auto segment = std::ranges::upper_bound(segments, offset, {}, &Segment::end);
    for (; !to.empty(); ++segment) {
      const Index left = segment->end - offset;
      const Bytes part = to.first(std::min(left, std::ssize(to)));
      reading->trail.open(segment->path)
          ->read_data(segment->extent.offset + segment->extent.bytes - left, part);
      to = to.subspan(part.size());
      offset = segment->end;
    }
  });
}

std::shared_ptr<Array> contiguous(const Dataset& dataset, const std::shared_ptr<Reading>& reading) {
  const Object& object = dataset.object;
  if (const int count = object.check(H5Pget_external_count(*dataset.creation)); count > 0) {
    return external(dataset, count, reading);
  }
  H5D_space_status_t status{};
  object.check(H5Dget_space_status(*object, &status));
  if (status == H5D_SPACE_STATUS_NOT_ALLOCATED) {
    if (!reading->refuses_unwritten) return packed_array(chunking_of(dataset), nullptr);
    throw Error(ErrorKind::input, "the data of {} is missing: it was never written",
                object.where());
  }
  check_stored_size(dataset);
  return flat(dataset, object.container->file(), static_cast<Index>(H5Dget_offset(*object)));
}

std::vector<Filter> filters_of(const Dataset& dataset) {
  constexpr std::size_t kMostValues = 16;
  std::vector<Filter> filters(dataset.object.check(H5Pget_nfilters(*dataset.creation)));
  for (unsigned number = 0; Filter & filter : filters) {
    std::size_t count = kMostValues;
    filter.values.resize(count);
    filter.id = dataset.object.check(H5Pget_filter2(*dataset.creation, number++, nullptr, &count,
                                                    filter.values.data(), 0, nullptr, nullptr));
    filter.values.resize(std::min(count, kMostValues));
  }
  return filters;
}

Shape chunks_of(const Dataset& dataset) {
  std::array<hsize_t, H5S_MAX_RANK> chunks{};
  const int rank =
      dataset.object.check(H5Pget_chunk(*dataset.creation, H5S_MAX_RANK, chunks.data()));
  return {chunks.begin(), chunks.begin() + std::min(rank, H5S_MAX_RANK)};
}

OpenArray chunked(const Dataset& dataset, const Reading& reading) {
  const Object& object = dataset.object;
  Chunking chunking = chunking_of(dataset);
  chunking.chunks = chunks_of(dataset);
  chunking.check(object.where(), ErrorKind::input);
  const CodecChain codecs = codecs_for(filters_of(dataset), chunking.chunk_bytes(), object.where());
  unsigned options = 0;
  object.check(H5Pget_chunk_opts(*dataset.creation, &options));
  auto store = std::make_shared<IndexedChunks>(
      object, codecs,
      IndexedChunks::Settings{
          .extents = extents_of(object),
          .chunks = chunking.chunks,
          .has_plain_edges = (options & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS) != 0,
          .refuses_unwritten = reading.refuses_unwritten});
  return {chunked_array(chunking, std::move(store), false), chunking.chunks,
          boost::replace_all_copy(codecs.names(), "zlib", "gzip")};  // as h5py calls it
}

}  // namespace

Dataset::Dataset(Object opened) : object(std::move(opened)) {
  if (!object.is_dataset()) {
    throw Error(ErrorKind::input, "{} is {}, not an array", object.where(),
                object.is_group() ? "a group" : "a type");
  }
  encoding = encoding_of(object);
  creation = object.own(H5Dget_create_plist(*object));
  layout = object.check(H5Pget_layout(*creation));
  shape = extents_of(object);
}

std::vector<std::byte> Dataset::fill() const {
  const Index size = size_of(encoding.dtype);
  std::vector<std::byte> stored(size);
  H5D_fill_value_t status{};
  object.check(H5Pfill_value_defined(*creation, &status));
  if (status != H5D_FILL_VALUE_USER_DEFINED) return stored;
  object.check(H5Pget_fill_value(*creation, *object.own(H5Dget_type(*object)), stored.data()));
  std::vector<std::byte> native(size);
  converting_copy(encoding.dtype, encoding.byte_order, strided_copy)(native.data(), 1,
                                                                     stored.data(), 1, 1, size);
  return native;
}

OpenArray stored_array(const Dataset& dataset, const std::shared_ptr<Reading>& reading) {
  if (dataset.layout == H5D_CHUNKED) return chunked(dataset, *reading);
  if (bytes_of(dataset) == 0) return {flat(dataset, dataset.object.container->file(), 0)};
  return {dataset.layout == H5D_COMPACT ? compact(dataset) : contiguous(dataset, reading)};
}

}  // namespace headrace::hdf5
