/* The part of libbpf 1.x that xdpp calls. `make bindings` turns it into generated.py. */
typedef uint32_t u32;
typedef uint64_t u64;

struct open_options {
	size_t sz; const char *object_name; bool relaxed_maps; const char *pin_root_path;
	u32 unused; const char *kconfig, *btf_path; char *log; size_t log_size; u32 log_level;
};
struct link_options { size_t sz; u32 flags; };
struct load_options { size_t sz; int attempts; u32 attach_type, btf, flags; };
struct update_options { size_t sz; u32 flags, old_program; };
struct query_options { size_t sz; u32 any, native, offloaded, generic; };
struct run_options {
	size_t sz; const void *data_in; void *data_out; u32 size_in, size_out;
	void *context_in, *context_out; u32 context_size_in, context_size_out, result;
	int repeat; u32 duration;
};

void *libbpf_set_print(int (*print)(int, const char *, void *));
int libbpf_num_possible_cpus(void);
int libbpf_probe_bpf_prog_type(int, void *);
int libbpf_probe_bpf_helper(int, int, void *);

void *bpf_object__open_mem(const void *, size_t, struct open_options *);
int bpf_object__load(void *);
void bpf_object__close(void *);
void *bpf_object__find_map_by_name(void *, const char *);
void *bpf_object__next_map(void *, void *);
const char *bpf_map__name(void *);
int bpf_map__fd(void *);
int bpf_map__reuse_fd(void *, int);
int bpf_map__set_initial_value(void *, const void *, size_t);
void *bpf_object__next_program(void *, void *);
const char *bpf_program__name(void *);
int bpf_program__fd(void *);

int bpf_obj_pin(int, const char *);
int bpf_obj_get(const char *);
int bpf_obj_get_info_by_fd(int, void *, u32 *);
int bpf_prog_load(int, const char *, const char *, const void *, size_t, struct load_options *);
int bpf_prog_get_fd_by_id(u32);
int bpf_prog_query(int, int, u32, u32 *, u32 *, u32 *);
int bpf_prog_test_run_opts(int, struct run_options *);

int bpf_map_create(int, const char *, u32, u32, u32, void *);
int bpf_map_lookup_elem(int, const void *, void *);
int bpf_map_update_elem(int, const void *, const void *, u64);
int bpf_map_lookup_batch(int, void *, void *, void *, void *, u32 *, void *);
int bpf_map_delete_batch(int, const void *, u32 *, void *);
int bpf_map_update_batch(int, const void *, const void *, u32 *, void *);

int bpf_link_create(int, int, int, struct link_options *);
int bpf_raw_tracepoint_open(const char *, int);
int bpf_link_update(int, int, struct update_options *);
int bpf_link_detach(int);
int bpf_xdp_query(int, int, struct query_options *);

void *ring_buffer__new(int, int (*sample)(void *, void *, size_t), void *, void *);
int ring_buffer__poll(void *, int);
void ring_buffer__free(void *);

int vsnprintf(char *, size_t, const char *, void *);

/* For the benchmarks and the tests. */
void *bpf_object__open(const char *), *bpf_object__find_program_by_name(void *, const char *);
int bpf_map__set_max_entries(void *, u32), bpf_map__set_pin_path(void *, const char *);
int bpf_map_get_fd_by_id(u32);
