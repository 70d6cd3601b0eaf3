#include <fmt/format.h>

#include <string_view>

#include "daemon/manual/manual.hpp"
#include "proto/defaults.hpp"

namespace headrace::manual {
namespace {

using Parameter = Usage::Parameter;

constexpr std::string_view kAboutTheProgram = R"(.SH ENVIRONMENT
.TP
.BR HEADRACE_SERVER ", " HEADRACE_TLS ", " HEADRACE_CA_FILE
How clients reach the daemon.
.TP
.BR HEADRACE_TOKEN ", " HEADRACE_TOKEN_FILE
A client's token, or a file that holds it.
.TP
.BI HEADRACE_ KEY
Any key of the daemon's configuration, in capitals, such as HEADRACE_DEVICE.
It overrides the file, and a flag overrides it.
.SH EXIT STATUS
.TP
.B 0
Done.
.TP
.B 1
The work failed.
.TP
.B 2
The call or the job was refused before any work.
.TP
.B 130
Interrupted.
.SH FILES
.TP
.I /etc/headrace/headrace.yaml
The configuration of the systemd service.
.TP
.I headrace\-worker
Runs the jobs, and must be in the same folder as the program.
.SH SEE ALSO
The full manual is in
.IR share/doc/headrace ,
under the installation's prefix.
)";

/// Text that roff takes for no request, escape or typographic mark.
std::string literal(std::string_view text) {
  std::string escaped = "\\&";
  for (const char c : text) {
    switch (c) {
      case '\\':
        escaped += "\\e";
        break;
      case '-':
        escaped += "\\-";
        break;
      case '~':
        escaped += "\\(ti";
        break;
      case '\'':
        escaped += "\\(aq";
        break;
      default:
        escaped += c;
    }
  }
  return escaped;
}

std::string bold(std::string_view text) { return fmt::format("\\fB{}\\fR", literal(text)); }
std::string italic(std::string_view text) { return fmt::format("\\fI{}\\fR", literal(text)); }

std::string spelling(const Parameter& parameter) {
  if (parameter.flags.empty())
    return italic(parameter.value) + (parameter.is_repeatable ? "..." : "");
  const std::string flags = bold(fmt::to_string(fmt::join(parameter.flags, ", ")));
  return parameter.value.empty() ? flags : flags + ' ' + italic(parameter.value);
}

std::string entry(const std::string& term, const std::string& help) {
  return fmt::format(".TP\n{}\n{}\n", term, literal(help));
}

std::string section(std::string_view title, const std::vector<Parameter>& parameters) {
  std::string text = parameters.empty() ? "" : fmt::format(".SH {}\n", title);
  for (const Parameter& parameter : parameters) text += entry(spelling(parameter), parameter.help);
  return text;
}

}  // namespace

std::string man_page(const Topic& topic) {
  const Usage& usage = *topic.usage;
  std::string text = fmt::format(".TH {} 1 \"\" \"Headrace {}\" \"User Commands\"\n", topic.page(),
                                 proto::kVersion);
  text += fmt::format(".SH NAME\n{} \\- {}\n", topic.page(), literal(usage.help));
  text += fmt::format(".SH SYNOPSIS\n{} [{}]", bold(topic.words), italic("OPTIONS"));
  for (const Parameter& operand : usage.operands) text += ' ' + spelling(operand);
  text += usage.commands.empty() ? "\n" : ' ' + italic("COMMAND") + "\n.SH COMMANDS\n";
  for (const Usage& command : usage.commands) {
    text += entry(bold(topic.page() + '-' + command.name) + "(1)", command.help);
  }
  text += section("ARGUMENTS", usage.operands) + section("OPTIONS", usage.options);
  text += topic.words == usage.name ? kAboutTheProgram : ".SH SEE ALSO\n.BR headrace (1)\n";
  return text;
}

}  // namespace headrace::manual
