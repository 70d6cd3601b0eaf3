#include "core/engine/trace_file.hpp"

#include "core/pipeline/trace.hpp"

namespace headrace {

std::ofstream open_trace(const Files& files, const std::filesystem::path& path, bool overwrite,
                         Claims& claims) {
  const Location target = files.locate_output(path);
  claims.writes(target.folder.path() / target.name, "the trace");
  const auto existing = target.folder.status(target.name);
  if (existing && existing->st_size > 0 && !overwrite &&
      files.open(path)->read(0, std::ssize(kTraceOpening)) != kTraceOpening) {
    throw Error(ErrorKind::output, "{} exists and is not a trace; to replace it, pass --overwrite",
                path.string());
  }
  std::ofstream trace(target.folder.path() / target.name);
  if (!trace) throw file_error(ErrorKind::output, "write", path);
  return trace;
}

}  // namespace headrace
