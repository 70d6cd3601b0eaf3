#include "daemon/status/figures.hpp"
#include "daemon/status/parts.hpp"
#include "daemon/status/picture.hpp"
#include "proto/text.hpp"

namespace headrace::status {
namespace {

using proto::Json;

Markup fact(const char* name, const auto& value) {
  return Markup("<div><dt>{}</dt><dd>{}</dd></div>", name, value);
}

Markup heading(const JobView& job) {
  const Json& report = job.report;
  Markup notes;
  if (!report.at("error").is_null()) {
    notes += Markup(R"(<p class="note error">{}</p>)", text_of(report["error"].at("message")));
  }
  for (const Json& warning : report.at("warnings")) {
    notes += Markup(R"(<p class="note warning">{}</p>)", text_of(warning));
  }
  return Markup(R"(<section id="heading"><div class="bar"><div class="name"><h1>{} {}</h1>)"
                "<small><code>{}</code> · {}</small></div>{}</div>{}</section>",
                title_of(job), state_badge(report), text_of(report.at("id")),
                text_of(report.at("owner")),
                report.at("state") == "running" ? progress_bar(report) : Markup(), notes);
}

Markup stage_table(const Json& stages) {
  Markup rows;
  for (const auto& [name, stage] : stages.items()) {
    const std::int64_t bytes = stage.at("bytes");
    const double busy = stage.at("busy_seconds");
    const double overlapped = stage.at("overlapped_seconds");
    rows += Markup("<tr><th>{}<td>{}<td>{}<td>{}<td>{}", name, proto::format_size(bytes),
                   duration(busy), rate(stage.at("bytes"), busy),
                   busy > 0 ? percent(overlapped / busy) : kNothing);
  }
  return Markup(R"(<table class="stages"><thead><tr><th>Stage<th>Bytes<th>Busy<th>Rate while busy)"
                "<th>Overlapped<tbody>{}</table>",
                rows);
}

Markup facts(const JobView& job) {
  const Json& report = job.report;
  Markup all = fact("Submitted", moment(job.submitted));
  if (job.ended) all += fact("Ended", moment(*job.ended));
  if (const Json share = report.value("ceiling_fraction", Json()); share.is_number()) {
    all += fact("Share of the ceiling", percent(share));
  }
  all += fact("Attempts", text_of(report.at("attempts")));
  all += fact("Resumed tiles", grouped(report.at("resumed_tiles")));
  all += fact("Peak device memory", proto::format_size(report.at("peak_device_bytes")));
  all += fact("Peak host memory", proto::format_size(report.at("peak_host_bytes")));
  return Markup("<dl>{}</dl>", all);
}

Markup entry(const Json& value) {
  if (!value.contains("path")) return Markup("{}", text_of(value));
  Markup file("{}", text_of(value["path"]));
  for (const auto& [key, detail] : value.items()) {
    if (key != "path") file += Markup("<small>{}: {}</small>", key, text_of(detail));
  }
  return file;
}

Markup entries(const char* name, const Json& section) {
  Markup rows;
  for (const auto& [key, value] : section.items()) {
    rows += Markup("<tr><th>{}<td><code>{}</code><td><code>{}</code>",
                   rows.text().empty() ? name : "", key, entry(value));
  }
  return rows;
}

Markup definition(const Json& job) {
  if (job.is_null())
    return Markup(R"(<p class="faint">It is too long to show, or was not kept.</p>)");
  Markup rows;
  for (const char* name : {"inputs", "compute", "outputs", "options"}) {
    rows += entries(name, job.at(name));
  }
  return Markup(R"(<div class="card"><table class="definition">{}</table></div>)", rows);
}

}  // namespace

std::string job_page(const JobView& job, const Reader& reader) {
  const Markup sections(
      R"({}<section id="timeline" class="card">{}</section>)"
      R"(<section id="figures" class="pair"><div class="card">{}</div><div class="card">{}</div>)"
      R"(</section><section id="definition"><h2>The job</h2>{}</section>)",
      heading(job), draw_timeline(job.report, job.timeline), stage_table(job.report.at("stages")),
      facts(job), definition(job.job));
  return document(title_of(job), &reader, sections, !job.ended);
}

}  // namespace headrace::status
