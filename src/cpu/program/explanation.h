#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "cpu/program/program.h"
#include "cpu/program/timings.h"

namespace canter::cpu {

// A program as `canter explain` shows it.
struct Explanation {
  static constexpr int kNone = -1;

  // A reason why a step may be slow.
  struct Note {
    std::string_view kind;  // "scalar", "serial" or "copy".
    std::string text;
    friend bool operator==(const Note&, const Note&) = default;
  };

  // A step with all that it holds, or control flow or the prelude around the later entries.
  struct Entry : Details {
    std::string kind;   // Such as "fusion", "tiled", "dot" or "while".
    std::string title;  // The ops that write its results, and the types of the last one's.
    int parent = kNone;
    std::vector<int> inputs;  // The entries whose results it reads.
    std::vector<Note> notes;
    bool is_unshared = false;  // It is generated code that runs on one thread.
    int64_t calls = 0;
    double seconds = 0;  // Of all calls, with the entries in it.

    bool has_note(std::string_view of_kind) const { return std::ranges::count(notes, of_kind, &Note::kind) > 0; }
  };

  // Temporary memory that the outermost entries from `first` to `last` need.
  struct Block {
    std::string contents;
    int64_t bytes = 0;
    int first = 0, last = 0;
  };

  std::vector<Entry> entries;  // In order, each before those in it.
  std::vector<Block> blocks;
  std::vector<Timings::Event> events;  // With the numbers of entries for those of steps.
  std::vector<int> entry_of_step;      // Or kNone, for a step that another does the work of.
};

// The program should have its details.
Explanation explain(const Program& program, const Timings& timings);

}  // namespace canter::cpu
