#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace headrace {

/// The path that a job asks for. Whatever that cannot move is staged.
enum class TransferChoice : std::uint8_t { automatic, staged, registered, mixed, mapped, cufile };
inline constexpr std::array<std::string_view, 6> kTransferChoiceNames{
    "auto", "staged", "registered", "mixed", "mapped", "cufile"};

/// The path that bytes really took.
enum TransferPath : std::uint8_t { kStaged, kRegistered, kMapped, kCuFileDirect, kCuFileCompat };
inline constexpr std::array kPaths{kStaged, kRegistered, kMapped, kCuFileDirect, kCuFileCompat};

template <class T>
using PerPath = std::array<T, kPaths.size()>;

inline constexpr PerPath<std::string_view> kPathNames{"staged", "registered", "mapped",
                                                      "cufile_direct", "cufile_compat"};

/// How a job's data is moved. Neither its plan nor its results depend on this.
struct Transport {
  TransferChoice choice = TransferChoice::automatic;
  std::optional<int> threads;  // each way, where it wants fewer than the pools have
};

}  // namespace headrace
