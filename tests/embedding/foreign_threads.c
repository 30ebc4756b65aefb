/* Calls the interface from threads that Python does not know, and with a signal pending. */
#include <statkern.h>

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

enum { ROWS = 100000, COLUMNS = 8, QUERIES = 100 };

static const stk_api *stk;
static double values[ROWS * COLUMNS];

static void *call_everything(void *code) {
    stk_matrix rows = {values, ROWS, COLUMNS, STK_FLOAT64}, queries = {values, QUERIES, COLUMNS, STK_FLOAT64};
    stk_moments moments = {{0}};
    stk_index *index = NULL;
    double *out = malloc(ROWS * sizeof *out);
    void *numbers = malloc(ROWS * sizeof(int64_t));
    int all = stk->moments_update(&moments, values, values, ROWS * COLUMNS);
    all |= stk->entropy(values, ROWS * COLUMNS, out);
    all |= stk->knn_open(&rows, STK_EUCLIDEAN, ROWS, 3, &index);
    all |= stk->knn_search(index, &queries, 3, out, numbers);
    all |= stk->kmeans_step(&rows, NULL, values, 20, numbers, out, NULL);
    all |= stk->betainc(values, values, values, ROWS, out);
    stk->knn_close(index);
    free(out);
    free(numbers);
    *(int *)code = all;
    return NULL;
}

/* One row so wide that the index's working space passes the limit on address space. */
static void *run_out_of_memory(void *code) {
    stk_matrix wide = {calloc(1 << 24, sizeof(float)), 1, 1 << 24, STK_FLOAT32};
    stk_index *index;
    struct rlimit before, tight;
    getrlimit(RLIMIT_AS, &before);
    FILE *sizes = fopen("/proc/self/statm", "r");
    unsigned long pages;
    if (fscanf(sizes, "%lu", &pages) != 1) exit(1);
    fclose(sizes);
    tight.rlim_cur = pages * sysconf(_SC_PAGESIZE) + (200 << 20), tight.rlim_max = before.rlim_max;
    setrlimit(RLIMIT_AS, &tight);
    *(int *)code = stk->knn_open(&wide, STK_EUCLIDEAN, 1, 1, &index);
    setrlimit(RLIMIT_AS, &before);
    free((void *)wide.data);
    return NULL;
}

static int on_new_thread(void *(*function)(void *)) {
    pthread_t thread;
    int code = -1;
    pthread_create(&thread, NULL, function, &code);
    pthread_join(thread, NULL);
    return code;
}

int main(void) {
    int code;
    Py_Initialize();
    PyRun_SimpleString("import signal; signal.signal(signal.SIGINT, signal.default_int_handler)");
    if (!(stk = stk_import())) return PyErr_Print(), 1;
    for (int i = 0; i < ROWS * COLUMNS; i++) values[i] = rand() / (double)RAND_MAX;

    /* This thread holds the GIL as it waits, so a call that took the GIL would never end. */
    printf("beside the GIL: %d\n", on_new_thread(call_everything));

    raise(SIGINT);
    call_everything(&code);
    printf("with a signal pending: %d, exception %d\n", code, PyErr_Occurred() != NULL);
    printf("Python then sees it: %d\n", PyErr_CheckSignals() && PyErr_ExceptionMatches(PyExc_KeyboardInterrupt));
    PyErr_Clear();

    run_out_of_memory(&code);
    printf("out of memory: %d, exception %d\n", code, PyErr_Occurred() != NULL);
    PyThreadState *python = PyEval_SaveThread();
    code = on_new_thread(run_out_of_memory);
    PyEval_RestoreThread(python);
    printf("on a new thread: %d, state left %d\n", code,
           PyInterpreterState_ThreadHead(PyInterpreterState_Get()) != python);
    printf("afterwards: %d\n", on_new_thread(call_everything));
    return Py_FinalizeEx() != 0;
}
