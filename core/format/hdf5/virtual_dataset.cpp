#include "core/format/hdf5/virtual_dataset.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "core/format/dense.hpp"
#include "core/format/hdf5/stated_selection.hpp"
#include "core/format/hdf5/virtual_array.hpp"

namespace headrace::hdf5 {
namespace {

constexpr std::size_t kMostNesting = 8;
/// Those of a nested dataset count each time that it is mapped.
constexpr Index kMostMappings = 10'000'000;

/// A file's or a dataset's name, in which %b stands for the number of a block, and %% for %.
struct NamePattern {
  std::string text;

  [[nodiscard]] std::string at(Index number) const {
    std::string name;
    for (std::size_t i = 0; i < text.size(); ++i) {
      const bool is_escape = text[i] == '%' && i + 1 < text.size();
      if (is_escape) ++i;
      name += is_escape && text[i] == 'b' ? std::to_string(number) : std::string(1, text[i]);
    }
    return name;
  }
};

struct StatedMapping {
  StatedSelection target;
  StatedSelection source;
  NamePattern file;
  NamePattern dataset;
};

/// Nothing if it selects nothing.
std::optional<StatedMapping> stated_mapping(const Dataset& dataset, std::size_t number) {
  const Object& owner = dataset.object;
  const hid_t creation = *dataset.creation;
  const auto name = [&](auto get) {
    return NamePattern{fetch_name(
        owner, [&](char* to, std::size_t room) { return get(creation, number, to, room); })};
  };
  const Handle target = owner.own(H5Pget_virtual_vspace(creation, number));
  if (H5Sget_select_type(*target) == H5S_SEL_NONE) return std::nullopt;
  return StatedMapping{{owner, *target},
                       {owner, *owner.own(H5Pget_virtual_srcspace(creation, number))},
                       name(H5Pget_virtual_filename),
                       name(H5Pget_virtual_dsetname)};
}

bool fits(const Selection& selection, const Shape& shape) {
  return std::ranges::equal(selection, shape, [](const Pattern& pattern, Index extent) {
    return pattern.end() <= extent;
  });
}

/// Cuts a mapping down to the frames that its source has, as after a scan that was stopped early.
/// Returns whether any were lacking.
bool drop_absent_frames(Selection& target, Selection& source, const Shape& stored) {
  if (target.empty() || source.empty() || source.size() != stored.size()) return false;
  const Index present = std::min(source.front().length, source.front().count_below(stored.front()));
  const Index frame = volume(shape_of_selection(Selection(source.begin() + 1, source.end())));
  for (auto frames = target.begin(); frames != target.end(); ++frames) {
    if (volume(shape_of_selection(Selection(frames + 1, target.end()))) == frame) {
      if (present >= frames->length) return false;
      frames->length = source.front().length = present;
      return true;
    }
    if (frames->length > 1) break;
  }
  return false;
}

bool converts(DType dtype) {
  return kind_of(dtype) != Kind::boolean && kind_of(dtype) != Kind::complex;
}

class Resolver {
 public:
  explicit Resolver(std::shared_ptr<Reading> reading) : reading_(std::move(reading)) {}

  std::shared_ptr<Array> resolve(const Dataset& dataset) {
    const Object& object = dataset.object;
    const Identity identity = identity_of(object);
    if (std::ranges::count(within_, identity) > 0 || within_.size() == kMostNesting) {
      throw Error(ErrorKind::input,
                  "{} is in a loop of virtual datasets, or past the limit of {} nested ones",
                  object.where(), kMostNesting);
    }
    within_.push_back(identity);
    VirtualLayout layout{dataset.encoding.dtype, dataset.shape, dataset.fill()};
    std::size_t count = 0;
    object.check(H5Pget_virtual_count(*dataset.creation, &count));
    for (std::size_t number = 0; number < count; ++number) {
      if (const auto stated = stated_mapping(dataset, number)) add(object, *stated, layout);
    }
    within_.pop_back();
    return virtual_array(std::move(layout), open_);
  }

  [[nodiscard]] const std::string& codec() const { return codec_; }

  [[nodiscard]] std::optional<std::string> warning(const Object& dataset) const {
    if (absences_.empty()) return std::nullopt;
    return fmt::format("{}: {} missing source{} read as the fill value; first, {}", dataset.where(),
                       absences_.size(), absences_.size() == 1 ? " is" : "s are", first_absence_);
  }

 private:
  struct Found {
    std::shared_ptr<const Source> source;
    Index mappings = 0;
  };

  void add(const Object& owner, const StatedMapping& stated, VirtualLayout& layout) {
    const std::optional<Axis> open = stated.target.open_axis();
    Selection target = stated.target.within(layout.shape);
    if (target.size() != layout.shape.size() || (stated.source.open_axis() && !open)) {
      throw Error(ErrorKind::input, "{} is damaged: a mapping does not suit it", owner.where());
    }
    try {
      if (open && !stated.source.open_axis()) {
        add_series(owner, stated, std::move(target), layout);
      } else {
        add_part(owner, stated, std::move(target), find(owner, stated, 0), layout);
      }
    } catch (const Absent& absent) {
      if (!reading_->fills_absent_sources) {
        throw Error(
            ErrorKind::input,
            "a source of {} is missing: {}. `missing: fill` reads its part as the fill value",
            owner.where(), absent.what());
      }
      if (absences_.empty()) first_absence_ = absent.what();
      absences_.insert(absent.what());
    }
  }

  /// Each block of the open axis has a numbered source, and the first that is absent ends them.
  void add_series(const Object& owner, const StatedMapping& stated, Selection target,
                  VirtualLayout& layout) {
    Pattern& open = target[*stated.target.open_axis()];
    open.length = open.block;
    for (Index number = 0;; ++number, open.start += open.stride) {
      try {
        add_part(owner, stated, target, find(owner, stated, number), layout);
      } catch (const Absent&) {
        if (number == 0) throw;
        return;
      }
    }
  }

  /// Throws Absent for a source that lacks frames, after adding those that it has.
  void add_part(const Object& owner, const StatedMapping& stated, Selection target,
                const Found& found, VirtualLayout& layout) {
    const Layout& stored = found.source->layout;
    const auto unsuited = [&](std::string_view why) {
      return Error(ErrorKind::input, "{} maps {}::{}, which is {} {} and {}", owner.where(),
                   stated.file.text, stated.dataset.text, name_of(stored.dtype),
                   to_string(stored.shape), why);
    };
    Selection source = stated.source.within(stored.shape);
    const bool is_short =
        !stated.target.open_axis() && drop_absent_frames(target, source, stored.shape);
    if (!fits(source, stored.shape)) throw unsuited("lacks elements that are mapped");
    if (stored.dtype != layout.dtype && !(converts(stored.dtype) && converts(layout.dtype))) {
      throw unsuited("does not convert to its dtype");
    }
    if (const auto open = stated.target.open_axis()) {
      Pattern& pattern = target[*open];
      if (const auto axis = stated.source.open_axis()) pattern.length = source[*axis].length;
      if (pattern.length / pattern.block > kMaxElements / pattern.stride)
        throw unsuited("is too long");
      layout.shape[*open] = std::max(layout.shape[*open], pattern.end());
      check_shape_of(*owner.container->file(), layout.shape, ErrorKind::input);
    }
    const Index elements = volume(shape_of_selection(source));
    if (!fits(target, layout.shape) || volume(shape_of_selection(target)) != elements) {
      throw unsuited("does not have the shape of its place");
    }
    mappings_ += 1 + found.mappings;
    if (mappings_ > kMostMappings) {
      throw Error(ErrorKind::input, "{} is past the limit of {} mappings", owner.where(),
                  kMostMappings);
    }
    if (elements > 0)
      layout.parts.push_back({{std::move(target), std::move(source)}, found.source});
    if (is_short) throw Absent(ErrorKind::input, "{}", unsuited("ends too soon").what());
  }

  const Found& find(const Object& owner, const StatedMapping& stated, Index number) {
    Trail& trail = reading_->trail;
    const std::string file = stated.file.at(number);
    const std::pair<std::string, std::string> key(
        file == "." ? owner.container->path() : trail.locate(owner, file).string(),
        stated.dataset.at(number));
    if (const auto known = found_.find(key); known != found_.end()) return known->second;
    const Object root = file == "." ? owner.root() : Container::read(trail.open(key.first));
    const Index mappings_before = mappings_;
    auto source = std::make_shared<Source>(source_for(Dataset(trail.find(root, key.second))));
    return found_[key] = {std::move(source),
                          std::exchange(mappings_, mappings_before) - mappings_before};
  }

  Source source_for(const Dataset& dataset) {
    if (dataset.layout == H5D_VIRTUAL) {
      const std::shared_ptr<Array> nested = resolve(dataset);
      return {.layout = nested->layout(), .nested = nested};
    }
    const OpenArray stored = stored_array(dataset, reading_);
    if (codec_.empty()) codec_ = stored.codec;
    return {.layout = stored.array->layout(),
            .open = [reading = reading_, path = dataset.object.container->path(),
                     name = dataset.object.name] {
              const std::shared_ptr<File> file = reading->trail.open(path);
              const Lock lock;
              return stored_array(Dataset(reading->trail.find(Container::read(file), name)),
                                  reading)
                  .array;
            }};
  }

  std::shared_ptr<Reading> reading_;
  std::shared_ptr<OpenSources> open_ = std::make_shared<OpenSources>();
  std::map<std::pair<std::string, std::string>, Found> found_;
  std::vector<Identity> within_;
  Index mappings_ = 0;
  std::string codec_;
  std::set<std::string> absences_;
  std::string first_absence_;
};

}  // namespace

OpenArray open_virtual(const Dataset& dataset, const std::shared_ptr<Reading>& reading,
                       std::vector<std::string>& warnings) {
  Resolver resolver(reading);
  const std::shared_ptr<Array> array = resolver.resolve(dataset);
  if (auto warning = resolver.warning(dataset.object)) warnings.push_back(std::move(*warning));
  const Shape& chunks = array->layout().chunks;
  return {array, volume(chunks) > 1 ? chunks : Shape(), resolver.codec()};
}

}  // namespace headrace::hdf5
