// A fork-safe thread pool with one operation. pool.pxd documents it.
#pragma once

#include <cstddef>
#include <cstdint>

namespace thread_pool {

enum Outcome { FINISHED, INTERRUPTED, OUT_OF_MEMORY };

typedef void (*Task)(void* context, int64_t index, void* scratch);

// `interrupt_pending` is called now and then, on the calling thread alone.
Outcome run(Task task, void* context, int64_t count, size_t scratch_bytes, int (*interrupt_pending)());

bool cancelled();
void set_size(int threads);
int size();

// Whether the calling thread does its own jobs without help. Returns the earlier setting.
bool work_alone(bool alone);

// Whether the calling thread's jobs call `interrupt_pending`. Returns the earlier setting.
bool set_polling(bool on);

}  // namespace thread_pool
