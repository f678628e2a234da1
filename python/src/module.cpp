#include <utility>

#include "bindings.h"

namespace dunnock::python {
namespace {

nb::handle error_type;

// What the engine has reported to this thread during the current call, perhaps without the GIL.
thread_local std::vector<std::string> warnings;
thread_local std::string last_error;
thread_local PyObject* cause = nullptr;

nb::object readable(std::string_view text) {
    return nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace"));
}

void keep_message(LogLevel level, const char* message) {
    (level == LogLevel::warning ? warnings.emplace_back() : last_error) = message;
}

void raise(const Error& error) {
    nb::object original = nb::steal(std::exchange(cause, nullptr));
    // KeyboardInterrupt and SystemExit must not be caught by `except Error`.
    if (original && PyErr_GivenExceptionMatches(original.ptr(), PyExc_Exception) == 0) {
        return PyErr_SetObject(original.type().ptr(), original.ptr());
    }
    const nb::object exception = error_type(readable(error.what()));
    exception.attr("code") = error.code();
    if (original) PyException_SetCause(exception.ptr(), original.release().ptr());
    PyErr_SetObject(error_type.ptr(), exception.ptr());
}

}  // namespace

nb::str to_str(std::string_view text) {
    return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape"));
}

std::string from_str(nb::handle text) {
    if (!nb::isinstance<nb::str>(text)) nb::raise_type_error("expected a str, not %s", nb::inst_name(text).c_str());
    const auto bytes = nb::steal<nb::bytes>(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogateescape"));
    if (!bytes.is_valid()) throw nb::python_error();
    std::string result(bytes.c_str(), bytes.size());
    require(result.find('\0') == std::string::npos, "a name cannot hold a NUL character");
    return result;
}

void carry(nb::python_error& error) {
    Py_XDECREF(std::exchange(cause, error.value().inc_ref().ptr()));
    const nb::str kind(error.type().attr("__name__")), message(error.value());
    fail("Python raised {}: {}", kind.c_str(), message.c_str());
}

int finish(const Status& status) {
    for (const std::string& warning : std::exchange(warnings, {})) {
        if (PyErr_WarnFormat(PyExc_UserWarning, 1, "%U", readable(warning).ptr()) != 0) throw nb::python_error();
    }
    if (status != Status::ok) throw Error(status.message(), status);
    return 0;
}

int finish(int code) { return finish(Status(code, std::exchange(last_error, {}))); }

std::size_t PyReader::read(void* buffer, std::size_t size) const {
    // Each piece is briefly held twice.
    size = std::min<std::size_t>(size, 1 << 20);
    return call_python([&] {
        const nb::object piece = source_.attr("read")(size);
        require(!nb::isinstance<nb::str>(piece), "read() gave a str; open the file in binary mode");
        const auto bytes = nb::steal<nb::bytes>(PyBytes_FromObject(piece.ptr()));
        if (!bytes.is_valid()) throw nb::python_error();
        require(bytes.size() <= size, "read({}) gave {} bytes", size, bytes.size());
        std::copy_n(bytes.c_str(), bytes.size(), static_cast<char*>(buffer));
        return bytes.size();
    });
}

void bind_errors(nb::module_& module) {
    error_type = PyErr_NewExceptionWithDoc("dunnock.Error", "A call failed; the message names the cause.",
                                           PyExc_RuntimeError, nullptr);
    error_type.attr("code") = static_cast<int>(Status::failed);
    module.attr("Error") = error_type;
    nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
        try {
            std::rethrow_exception(thrown);
        } catch (const Error& error) {
            raise(error);
        }
    });
    set_log_handler(keep_message);
}

}  // namespace dunnock::python

NB_MODULE(_dunnock, module) {
    using namespace dunnock::python;
    // A global Net with custom layers is in a cycle with its module, and rightly outlives the interpreter.
    nb::set_leak_warnings(false);
    module.attr("__version__") = DUNNOCK_VERSION;
    bind_errors(module);
    bind_mat(module);
    bind_option(module);
    bind_image(module);
    bind_mat_functions(module);
    bind_device(module);
    bind_layer(module);
    bind_extractor(module);
    bind_net(module);
}
