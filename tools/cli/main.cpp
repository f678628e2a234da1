#include <fmt/core.h>

#include <mutex>
#include <set>

#include "cli/flags.h"
#include "common/console.h"

namespace dunnock::tools {

#define COMMAND(name) void add_##name(CLI::App& app);
#include "commands.def"
#undef COMMAND

namespace {

int run_command_line(int argc, char** argv) {
    CLI::App app("Runs, inspects, checks and shrinks ncnn models.", "dunnock");
    app.set_version_flag("--version", "dunnock " DUNNOCK_VERSION);
    app.require_subcommand(0, 1);
#define COMMAND(name) add_##name(app);
#include "commands.def"
#undef COMMAND
    app.footer(
        "`dunnock SUBCOMMAND --help` has the options and examples of each.\n"
        "Exit status: 0 success, 1 failure, 2 a mistake in the arguments, 3 `compare` found a difference.");
    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? exit_success : exit_usage;
    }
    if (!app.get_subcommands().empty()) return exit_success;
    fmt::print(stderr, "{}", app.help());
    return exit_usage;
}

}  // namespace
}  // namespace dunnock::tools

int main(int argc, char** argv) {
    using namespace dunnock;
    using namespace dunnock::tools;
    // An error is printed once, below.
    set_log_handler([](LogLevel level, const char* message) {
        // A subcommand may load one model twice.
        static std::mutex mutex;
        static std::set<std::string> said;
        const std::lock_guard lock(mutex);
        if (level == LogLevel::warning && said.insert(message).second) warn(message);
    });
    int status = exit_failure;
    try {
        try {
            status = run_command_line(argc, argv);
        } catch (const Exit& exit) {
            status = exit.status;
        }
        require(std::fflush(stdout) == 0, "cannot write to the standard output");
        return status;
    } catch (const UsageError& error) {
        print_error(error.what());
        return exit_usage;
    } catch (const std::bad_alloc&) {
        print_error("out of memory");
    } catch (const std::exception& error) {
        print_error(error.what());
    }
    return exit_failure;
}
