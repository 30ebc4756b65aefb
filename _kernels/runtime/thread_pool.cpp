#include "runtime/thread_pool.h"

#include <pthread.h>
#include <signal.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

// threadpoolctl knows this library by the symbol.
extern "C" __attribute__((visibility("default"))) void statkern_thread_pool() {}

namespace thread_pool {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

// Long enough to bridge the gap between a fit's passes, short enough not to rob the next library.
constexpr auto SPIN_TIME = 200us;
constexpr auto POLL_INTERVAL = 40ms;
#ifdef __SANITIZE_ADDRESS__
constexpr size_t LARGEST_KEPT_SCRATCH = 0;  // a larger block from an earlier job would hide an overrun
#else
constexpr size_t LARGEST_KEPT_SCRATCH = 4 << 20;
#endif

// Shared by a job and the jobs nested in it.
struct Control {
    int (*interrupt_pending)();
    std::atomic<Outcome> outcome{FINISHED};
};

struct Job {
    Task task;
    void* context;
    int64_t count;
    size_t scratch_bytes;
    Control* control;
    std::atomic<int> seats{0};
    alignas(64) std::atomic<int64_t> next{0};
};

struct Buffer {
    void* memory = nullptr;
    size_t bytes = 0;
    ~Buffer() { free(memory); }
    void swap(Buffer& other) { std::swap(memory, other.memory), std::swap(bytes, other.bytes); }
};

struct ThreadState {
    Control* control = nullptr;
    bool polls = true, works_alone = false;
    Clock::time_point next_poll{};
    Buffer spare_scratch;
};

thread_local ThreadState this_thread;
std::atomic<int> wanted_threads{1};

bool should_stop(ThreadState& thread) {
    Control* control = thread.control;
    if (control->outcome != FINISHED) return true;
    if (!thread.polls || Clock::now() < thread.next_poll) return false;
    // A signal handler may call a kernel, which is then a job of its own.
    thread.control = nullptr;
    if (control->interrupt_pending()) control->outcome = INTERRUPTED;
    thread.control = control;
    thread.next_poll = Clock::now() + POLL_INTERVAL;
    return control->outcome != FINISHED;
}

void work_on(Job& job, ThreadState& thread) {
    Buffer scratch;
    if (job.scratch_bytes) scratch.swap(thread.spare_scratch);
    if (scratch.bytes < job.scratch_bytes) {
        Buffer larger;
        if (posix_memalign(&larger.memory, 64, job.scratch_bytes)) {
            Outcome running = FINISHED;
            job.control->outcome.compare_exchange_strong(running, OUT_OF_MEMORY);
            return;
        }
        larger.bytes = job.scratch_bytes;
        scratch.swap(larger);
    }
    for (int64_t index; (index = job.next++) < job.count;) {
        job.task(job.context, index, scratch.memory);
        if (index + 1 < job.count && should_stop(thread)) break;
    }
    if (scratch.bytes > thread.spare_scratch.bytes && scratch.bytes <= LARGEST_KEPT_SCRATCH)
        scratch.swap(thread.spare_scratch);
}

template <class Condition> bool spin_until(Condition met) {
    for (auto deadline = Clock::now() + SPIN_TIME; !met();)
        if (Clock::now() > deadline) return false;
    return true;
}

class Pool {
  public:
    // False if another thread is using the pool.
    bool try_share(Job& job, int helpers, ThreadState& thread) {
        if (taken.exchange(true)) return false;
        start_workers(helpers);
        job.seats = helpers;
        current = &job;
        generation++;
        if (sleepers) notify(job_posted);
        work_on(job, thread);
        // Workers that have not woken yet find no job, so the caller waits only for those inside.
        current = nullptr;
        auto all_left = [&] { return inside == 0; };
        for (bool done = spin_until(all_left); !done; should_stop(thread)) {
            std::unique_lock lock(mutex);
            caller_sleeps = true;
            done = worker_left.wait_for(lock, POLL_INTERVAL, all_left);
            caller_sleeps = false;
        }
        taken = false;
        return true;
    }

  private:
    void notify(std::condition_variable& event) {
        std::lock_guard lock(mutex);
        event.notify_all();
    }

    void start_workers(int wanted) {
        if (workers >= wanted) return;
        // Workers inherit a full signal mask, which leaves signals to the program's own threads.
        sigset_t all, before;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &before);
        try {
            for (; workers < wanted; workers++) std::thread(&Pool::serve, this, generation.load()).detach();
        } catch (const std::system_error&) {
            // Fewer threads give the same result.
        }
        pthread_sigmask(SIG_SETMASK, &before, nullptr);
    }

    void serve(uint64_t seen) {
        ThreadState& thread = this_thread;
        thread.polls = false;
        auto posted = [&] { return generation != seen; };
        for (bool had_seat = true;;) {
            if (!had_seat || !spin_until(posted)) {
                std::unique_lock lock(mutex);
                sleepers++;
                job_posted.wait(lock, posted);
                sleepers--;
            }
            seen = generation;
            inside++;
            Job* job = current;
            had_seat = !job || job->seats-- > 0;
            if (job && had_seat) {
                thread.control = job->control;
                work_on(*job, thread);
            }
            if (--inside == 0 && caller_sleeps) notify(worker_left);
        }
    }

    std::mutex mutex;
    std::condition_variable job_posted, worker_left;
    std::atomic<bool> taken{false}, caller_sleeps{false};
    std::atomic<Job*> current{nullptr};
    std::atomic<uint64_t> generation{0};
    std::atomic<int> inside{0}, sleepers{0};
    int workers = 0;
};

// Never destroyed: workers outlive static destructors. A forked child has none of the parent's
// workers and may inherit a locked mutex, so it starts from a new pool.
Pool* pool = [] {
    pthread_atfork(nullptr, nullptr, [] { pool = new Pool; });
    return new Pool;
}();

}  // namespace

Outcome run(Task task, void* context, int64_t count, size_t scratch_bytes, int (*interrupt_pending)()) {
    ThreadState& thread = this_thread;
    Control own{interrupt_pending};
    Control* outer = thread.control;
    Job job{task, context, count, scratch_bytes, outer ? outer : &own};
    thread.control = job.control;
    if (job.control->outcome == FINISHED) {
        int helpers = thread.works_alone ? 0 : std::min<int64_t>(wanted_threads, count) - 1;
        if (helpers < 1 || !pool->try_share(job, helpers, thread)) work_on(job, thread);
    }
    thread.control = outer;
    // The outermost call reports a nested call's failure.
    return own.outcome;
}

bool cancelled() { return this_thread.control && should_stop(this_thread); }
void set_size(int threads) { wanted_threads = threads; }
int size() { return this_thread.works_alone ? 1 : wanted_threads.load(); }
bool work_alone(bool alone) { return std::exchange(this_thread.works_alone, alone); }
bool set_polling(bool on) { return std::exchange(this_thread.polls, on); }

}  // namespace thread_pool
