plain_kernels += {'runtime/cpu': [], 'runtime/pool': ['runtime/thread_pool.cpp']}
