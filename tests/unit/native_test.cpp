#include "program/native.hpp"

#include <unistd.h>

#include <cstdlib>

#include "program/plugin.hpp"
#include "rule_files.hpp"
#include "support/file.hpp"

namespace regraft::testing {
namespace {

namespace fs = std::filesystem;
using doctest::Contains;
using namespace program;

struct Folder {
  Folder() { fs::create_directory(path); }
  ~Folder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }
  fs::path write(const std::string& name, std::string_view text) const {
    write_file(path / name, text);
    return path / name;
  }
  fs::path path = fs::temp_directory_path() / ("regraft test $(x) " + std::to_string(::getpid()));
};

/// The first block of that language on the page about plugins.
std::string documented(const std::string& language) {
  const std::string page = read_file(checkout_path("docs/plugins.md"));
  const std::size_t begin = page.find("```" + language + '\n') + language.size() + 4;
  return page.substr(begin, page.find("```", begin) - begin);
}

Tensor floats(Shape shape, const std::vector<double>& numbers) {
  return *Tensor::from_numbers(DType::Float, std::move(shape), numbers);
}

TEST_CASE_FIXTURE(Folder, "a native plugin carries its rules and its functions") {
  const Program program = program_of(documented("rules") + "extern echo(a)\nextern rank_of(a)\n# \"?\?/ \\ é");
  const fs::path source = write("-my.cpp", documented("cpp") + R"(
    REGRAFT_EXTERN(echo, arguments) { return arguments[0]; }
    REGRAFT_EXTERN(rank_of, arguments) { return arguments[0].rank(); })");
  build_native_plugin(program, {&source, 1}, path / "my.so");
  const NativePlugin plugin = load_native_plugin(path / "my.so");
  CHECK(encode_plugin(plugin.program) == encode_plugin(program));

  const auto call = [&](const char* name, const ExternValue& argument) {
    return plugin.externs.at(name)({&argument, 1});
  };
  CHECK((call("is_diagonal", floats({2, 2}, {3, 0, 0, 4})) == ExternValue(true)));
  CHECK((call("is_diagonal", floats({2, 2}, {3, 1, 0, 4})) == ExternValue(false)));
  CHECK((call("diagonal", floats({2, 2}, {3, 0, 0, 4})) == ExternValue(floats({2}, {3, 4}))));
  CHECK((call("rank_of", TensorType{DType::Float, {{{2}, {}}}}) == ExternValue(std::int64_t{2})));
  CHECK((call("rank_of", TensorType{}) == ExternValue(std::int64_t{-1})));
  for (const ExternValue& value : std::vector<ExternValue>{
           {}, true, std::int64_t{-7}, 0.5, std::string("é"), Shape{1, 2}, std::vector<double>{}, floats({}, {1})}) {
    CHECK((call("echo", value) == value));
  }
  CHECK_THROWS_WITH_AS(call("diagonal", 1.0), "the extern 'diagonal' failed: an argument is not a constant", Error);

  const std::string bytes = read_file(path / "my.so");
  CHECK_THROWS_WITH_AS(load_native_plugin(write("cut.so", bytes.substr(0, bytes.size() / 2))), Contains("is truncated"),
                       Error);
  std::string other = bytes;
  for (std::size_t at = 0; (at = other.find("regraft_plugin", at)) != std::string::npos;) other[at] = 'R';
  // The first is still loaded, and must not be taken for the new file of its name.
  CHECK_THROWS_WITH_AS(load_native_plugin(write("my.so", other)),
                       Contains("is a shared library, but not a regraft plugin"), Error);
}

TEST_CASE_FIXTURE(Folder, "a native plugin that cannot be built leaves the output as it was") {
  const Program program = program_of("extern f(a)\nextern f2(a)");
  const fs::path output = write("my.so", "earlier");
  const auto build = [&](std::string_view text) {
    const fs::path source = write("my.cpp", text);
    build_native_plugin(program, {&source, 1}, output);
  };
  CHECK_THROWS_WITH_AS(build_native_plugin(program, {}, output), Contains("defines the extern 'f', 'f2'"), Error);
  CHECK_THROWS_WITH_AS(build("extern \"C\" void regraft_extern_f() {}"), Contains("defines the extern 'f2';"), Error);
  CHECK_THROWS_WITH_AS(build("not C++"), Contains("my.cpp:1:1"), Error);
  CHECK(read_file(output) == "earlier");
}

TEST_CASE_FIXTURE(Folder, "a native plugin of another version is refused") {
  const fs::path header = write("later.hpp", "#include <regraft/native.hpp>\n#define REGRAFT_NATIVE_VERSION 2\n");
  ::setenv("CXXFLAGS", ("-include '" + header.string() + "'").c_str(), 1);
  build_native_plugin(program_of(""), {}, path / "my.so");
  ::unsetenv("CXXFLAGS");
  CHECK_THROWS_WITH_AS(load_native_plugin(path / "my.so"),
                       Contains("has native interface version 2, and this regraft has version 1"), Error);
}

TEST_CASE_FIXTURE(Folder, "imports are relative, count once, may form a cycle, and never load a plugin") {
  fs::create_directory(path / "sub folder");
  write("sub folder/b.rules", "import \"../a.rules\"\npattern inner(x) = wrap(x)\nrule b { Abs(Abs(x)) => Abs(x) }");
  const std::string text =
      "import \"sub folder/b.rules\"\nimport \"./sub folder/b.rules\"\npattern wrap(x) = Neg(x)\nrule a { "
      "Neg(inner(x)) => x }";
  const Program program = program_of(text, write("a.rules", text));
  REQUIRE(program.rules.size() == 2);
  CHECK(program.rules.front().name == "b");

  const auto errors = [&](std::string main) {
    return doctest::String(messages(compile_text(std::move(main), path / "main.rules")).c_str());
  };
  CHECK(errors("import \"gone.rules\"\nrule r { from_there(x) => x }") ==
        Contains("gone.rules: No such file or directory"));
  CHECK(errors("import \"gone.rules\"\nrule r { from_there(x) => x }") != Contains("unknown operator"));
  CHECK(errors("import \"my.so\"") == Contains("only rule files can be imported"));
  write("c.rules", "pattern wrap(x) = Abs(x)");
  CHECK(errors("import \"a.rules\"\nimport \"c.rules\"\nrule r { wrap(x) => x }") ==
        Contains("'wrap' is defined both in"));
  CHECK(errors("import \"c.rules\"\npattern wrap(x) = Exp(x)\nrule r { wrap(x) => x }") == "");
}

}  // namespace
}  // namespace regraft::testing
