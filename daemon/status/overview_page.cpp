#include <span>

#include "daemon/status/figures.hpp"
#include "daemon/status/parts.hpp"
#include "daemon/status/picture.hpp"
#include "proto/text.hpp"

namespace headrace::status {
namespace {

using proto::Json;

constexpr std::size_t kMostCards = 3;  // further running jobs get a row each

Markup name_of(const JobView& job, const Reader& reader) {
  const std::string owner = reader.sees_all ? " · " + text_of(job.report.at("owner")) : "";
  return Markup(
      R"(<div class="name"><a href="?job={0}">{1}</a><small><code>{0}</code>{2}</small></div>)",
      text_of(job.report.at("id")), title_of(job), owner);
}

Markup card(const JobView& job, const Reader& reader) {
  return Markup(R"(<article class="card"><div class="bar">{}{}</div>{}</article>)",
                name_of(job, reader), progress_bar(job.report),
                draw_timeline(job.report, job.timeline));
}

Markup row_of_started(const JobView& job, const Reader& reader) {
  constexpr std::size_t kLongestError = 100;
  const Json& report = job.report;
  Markup name = name_of(job, reader);
  if (report.at("state") == "failed") {
    name += Markup(R"(<small class="error">{}</small>)",
                   proto::shortened(text_of(report.at("error").at("message")), kLongestError));
  }
  return Markup(R"(<tr><td>{}<td>{}<td>{}<td class="number">{}<td class="number">{}<td>{}<td>{})",
                name, job.ended ? state_badge(report) : progress_bar(report),
                draw_thumbnail(report, job.timeline), duration(report.at("seconds")),
                percent(report.at("overlap")), text_of(report.at("bottleneck")),
                moment(job.ended.value_or(job.submitted)));
}

Markup table_of_started(std::span<const JobView> jobs, const Reader& reader) {
  if (jobs.empty()) return {};
  Markup rows;
  for (const JobView& job : jobs) rows += row_of_started(job, reader);
  const bool have_ended = jobs.front().ended.has_value();
  return Markup(R"(<div class="card"><table><thead><tr><th>Job<th>{}<th>Timeline)"
                R"(<th class="number">Time<th class="number">Overlap<th>Bottleneck<th>{})"
                "<tbody>{}</table></div>",
                have_ended ? "State" : "Progress", have_ended ? "Ended" : "Submitted", rows);
}

Markup table_of_queued(std::span<const JobView> jobs, const Reader& reader) {
  if (jobs.empty()) return {};
  Markup rows;
  for (const JobView& job : jobs) {
    const std::string priority =
        job.job.is_null() ? kNothing : job.job.at("options").value("priority", "normal");
    rows += Markup("<tr><td>{}<td>{}<td>{}", name_of(job, reader), priority, moment(job.submitted));
  }
  return Markup(R"(<div class="card"><table><thead><tr><th>Job<th>Priority<th>Submitted)"
                "<tbody>{}</table></div>",
                rows);
}

Markup section(const char* id, const char* heading, const Excerpt& excerpt, Markup shown) {
  if (const std::int64_t left_out = excerpt.count - std::ssize(excerpt.jobs); left_out > 0) {
    shown += Markup(R"(<p class="faint">and {} more</p>)", grouped(left_out));
  }
  return Markup(R"(<section id="{}"><h2>{} <span class="count">{}</span></h2>{}</section>)", id,
                heading, grouped(excerpt.count), shown);
}

Markup running_section(const Excerpt& running, const Reader& reader) {
  const std::span jobs = running.jobs;
  const std::size_t cards = std::min(jobs.size(), kMostCards);
  Markup shown;
  for (const JobView& job : jobs.first(cards)) shown += card(job, reader);
  shown += table_of_started(jobs.subspan(cards), reader);
  return section("running", "Running", running, shown);
}

Markup ended_section(const Overview& overview, const Reader& reader) {
  Markup shown = table_of_started(overview.ended, reader);
  if (overview.ended.empty()) {
    shown = Markup(R"(<p class="faint">None is remembered.</p>)");
  } else if (overview.has_older) {
    shown += Markup(R"(<p><a href="?before={}">Older jobs</a></p>)",
                    text_of(overview.ended.back().report.at("id")));
  }
  return Markup(R"(<section id="ended"><h2>Ended</h2>{}</section>)", shown);
}

}  // namespace

std::string overview_page(const Overview& overview, const Reader& reader) {
  const Excerpt& queued = overview.queued;
  Markup sections = running_section(overview.running, reader);
  sections += section("queued", "Queued", queued, table_of_queued(queued.jobs, reader));
  sections += ended_section(overview, reader);
  return document(
      fmt::format("{} running, {} queued", grouped(overview.running.count), grouped(queued.count)),
      &reader, sections, true);
}

std::string history_page(const Overview& overview, const Reader& reader) {
  return document("Older jobs", &reader, ended_section(overview, reader), false);
}

}  // namespace headrace::status
