// Drives the thread pool from many threads at once, for ThreadSanitizer: make test-races.
// Tasks write to plain memory, so a missing ordering in the pool is a reported race.
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <vector>

#include "runtime/thread_pool.h"

using namespace thread_pool;
using namespace std::chrono_literals;

#define REQUIRE(condition) \
    if (!(condition)) std::fprintf(stderr, "line %d: %s\n", __LINE__, #condition), std::exit(1)

constexpr int CELLS = 32, SCRATCH_BYTES = 256;

int never() { return 0; }
int always() { return 1; }

void add_one(void* cells, int64_t index, void* scratch) {
    std::memset(scratch, 1, SCRATCH_BYTES);
    std::this_thread::yield();
    static_cast<int*>(cells)[index] += static_cast<char*>(scratch)[index];
}

void add_one_to_row(void* cells, int64_t row, void*) {
    run(add_one, static_cast<int*>(cells) + row * CELLS, CELLS, SCRATCH_BYTES, never);
}

void wait_for_cancellation(void*, int64_t, void*) {
    while (!cancelled()) std::this_thread::sleep_for(100us);
}

void every_task_runs_once(int rounds) {
    std::vector<int> cells(4 * CELLS);
    for (int round = 1; round <= rounds; round++) {
        REQUIRE(run(add_one, cells.data(), cells.size(), SCRATCH_BYTES, never) == FINISHED);
        REQUIRE(run(add_one_to_row, cells.data(), 4, 0, never) == FINISHED);
        for (int cell : cells) REQUIRE(cell == 2 * round);
        // Long enough for the workers to fall asleep.
        if (round % 8 == 0) std::this_thread::sleep_for(1ms);
    }
}

void interruption_reaches_every_thread() {
    REQUIRE(run(wait_for_cancellation, nullptr, 1000000, 0, always) == INTERRUPTED);
}

int main() {
    set_size(4);
    every_task_runs_once(40);
    std::vector<std::thread> callers;
    for (int caller = 0; caller < 4; caller++)
        callers.emplace_back([caller] {
            for (int round = 0; round < 4; round++) {
                set_size(1 + (caller + round) % 6);
                every_task_runs_once(10);
                interruption_reaches_every_thread();
            }
        });
    for (auto& caller : callers) caller.join();
    std::puts("the pool passed");
}
