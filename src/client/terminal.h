#pragma once

#include <string>
#include <string_view>
#include <vector>

// All that the client writes passes through here, so that foreign text cannot drive a terminal.
namespace offergate::client {

// Control characters, and those that reorder or break a line, as visible escapes.
std::string harmless(std::string_view text);

// Writes the bytes as they are. Once the reader has gone they are dropped, so that a change is not cut short.
void write_raw(int descriptor, std::string_view bytes);
// Whether standard output is a pipe whose reader has gone.
bool output_is_closed();
// One harmless line: a result on standard output, and progress or trouble on standard error.
void say(std::string_view line);
void note(std::string_view line);
// The lines of a text, each behind `indent`.
std::vector<std::string> indented(std::string_view text, std::string_view indent);
// "1 worker" or "2 workers".
std::string counted(int64_t count, std::string_view noun);

using Row = std::vector<std::string>;

class Table {
 public:
  explicit Table(Row headings) { add(std::move(headings)); }
  void add(Row cells);
  void print() const;

 private:
  std::vector<Row> rows_;
};

// Passes one of a worker's streams on: unchanged to a file or a pipe, and to a terminal with only its line
// breaks, tabs and colours in force.
class LogWriter {
 public:
  explicit LogWriter(int descriptor);
  void write(std::string_view text);
  // Shows what was held back because it might have been the start of a colour.
  void finish();

 private:
  int descriptor_;
  bool is_terminal_;
  bool after_return_ = false;
  std::string held_;
};

}  // namespace offergate::client
