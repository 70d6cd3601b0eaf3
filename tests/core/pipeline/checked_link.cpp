#include "tests/core/pipeline/checked_link.hpp"

#include <bit>
#include <cstring>

namespace headrace {
namespace {

class CheckedLink final : public Link, public DeviceFile {
 public:
  CheckedLink(Checker& checker, LinkState& state) : checker_(&checker), state_(&state) {}

  Memory pin(Bytes pages, Use use) override {
    refuse_in_time();
    state_->while_pinning();
    state_->pinned_bytes += std::ssize(pages);
    return {pages.data(), [this, pages, use](std::byte* /*data*/) {
              // Loans of one array overlap here, unlike a file's, so only tiles can be checked.
              if (use == Use::kernels_write) write(pages);
              state_->pinned_bytes -= std::ssize(pages);
            }};
  }

  std::unique_ptr<DeviceFile> open(int /*descriptor*/) override {
    return std::make_unique<CheckedLink>(*checker_, *state_);
  }

  bool read(Index offset, Bytes on_device) override {
    refuse_in_time();
    write(on_device);
    std::memcpy(on_device.data(), std::bit_cast<const std::byte*>(offset), on_device.size());
    return true;
  }

 private:
  void refuse_in_time() const {
    if (state_->calls_until_refusal-- <= 0) throw PathRefused("not today");
  }

  void write(Bytes bytes) const {
    const std::size_t actor = checker_->new_actor();
    checker_->touch(actor, {bytes.data(), std::ssize(bytes), true});
    checker_->observe(actor, checker_->clock_of(actor));
  }

  Checker* checker_;
  LinkState* state_;
};

}  // namespace

std::unique_ptr<Link> checked_link(Checker& checker, LinkState& state) {
  return std::make_unique<CheckedLink>(checker, state);
}

}  // namespace headrace
