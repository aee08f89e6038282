#pragma once

#include <functional>
#include <string>
#include <variant>
#include <vector>

namespace offergate {

// Text is any bytes. NULL reads as empty text.
using Cell = std::variant<int64_t, double, std::string>;
using Row = std::vector<Cell>;

struct Table {
  const char* name;
  const char* key;  // Its first column. Null where rows are only added.
  int since;        // The format that brought it.
};

// The little SQL that the store needs, the same for SQLite and PostgreSQL. Each `?` takes the next argument.
class Database {
 public:
  virtual ~Database() = default;

  virtual void each_row(const std::string& sql, const Row& arguments,
                        const std::function<void(Row&)>& read) = 0;

  // All that `write` does or nothing, and on disk when it returns. The methods below are only for `write`.
  virtual void transact(const std::function<void()>& write) = 0;
  virtual void run(const std::string& sql, const Row& arguments) = 0;
  // `sql` has one `= ?`.
  virtual void run_for_each(const std::string& sql, const std::vector<Cell>& values) = 0;
  void run_for_each(const std::string& sql, const std::vector<std::string>& values) {
    run_for_each(sql, std::vector<Cell>(values.begin(), values.end()));
  }
  // Each takes the place of the row with its key. No two have the same.
  virtual void put(const Table& table, const std::vector<Row>& rows) = 0;

  // Outside a transaction. Leaves no deleted row in the database's own files, or else returns false.
  virtual bool scrub() { return true; }
};

}  // namespace offergate
