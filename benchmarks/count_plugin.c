// A plugin for QEMU. Between two of the guest's calls of umask(MARK), it counts the instructions
// of each translated block. At the second it prints them, and the line "end", to the file COUNTS.
// Unless CACHE_KB is 0, it counts each block's misses in a data cache of that size instead.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MARK = 0x7ffffe12, MOST_BLOCKS = 1 << 22, READS_AND_WRITES = 3 };
enum { LINE = 64, WAYS = 16, SETS = CACHE_KB ? CACHE_KB * 1024 / LINE / WAYS : 1 };

// Debian ships no header for plugins.
typedef uint64_t id;
uint64_t qemu_plugin_tb_vaddr(const void* block);
size_t qemu_plugin_tb_n_insns(const void* block);
void* qemu_plugin_tb_get_insn(const void* block, size_t index);
void qemu_plugin_register_vcpu_mem_cb(void*, void (*)(unsigned, uint32_t, uint64_t, void*), int, int, void*);
void qemu_plugin_register_vcpu_tb_trans_cb(id, void (*)(id, void*));
void qemu_plugin_register_vcpu_tb_exec_cb(void*, void (*)(unsigned, void*), int, void*);
void qemu_plugin_register_vcpu_syscall_cb(id, void (*)(id, unsigned, int64_t, uint64_t));

int qemu_plugin_version = VERSION;

static struct { uint64_t address, weight, events; } blocks[MOST_BLOCKS];
static size_t used;

static void ran(unsigned cpu, void* events) { ++*(uint64_t*)events; }

static void accessed(unsigned cpu, uint32_t kind, uint64_t address, void* events) {
  static uint64_t sets[SETS][WAYS];  // The lines of each, from the most recently used.
  uint64_t line = address / LINE, *set = sets[line % SETS], way = 0;
  while (way < WAYS - 1 && set[way] != line) way++;
  *(uint64_t*)events += set[way] != line;
  if (way) memmove(set + 1, set, way * sizeof *set);
  set[0] = line;
}

static void translated(id plugin, void* block) {
  if (used == MOST_BLOCKS) abort();
  blocks[used].address = qemu_plugin_tb_vaddr(block);
  blocks[used].weight = CACHE_KB ? 1 : qemu_plugin_tb_n_insns(block);
  void* events = &blocks[used++].events;
  if (!CACHE_KB) return qemu_plugin_register_vcpu_tb_exec_cb(block, ran, 0, events);
  for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); i++) {
    qemu_plugin_register_vcpu_mem_cb(qemu_plugin_tb_get_insn(block, i), accessed, 0, READS_AND_WRITES, events);
  }
}

static void called(id plugin, unsigned cpu, int64_t number, uint64_t argument) {
  static int is_counting;
  if (argument != MARK) return;
  FILE* file = is_counting ? fopen(COUNTS, "a") : NULL;
  for (size_t i = 0; i < used; blocks[i++].events = 0) {
    if (file && blocks[i].events) fprintf(file, "%lu %lu\n", blocks[i].address, blocks[i].weight * blocks[i].events);
  }
  if (file) fputs("end\n", file), fclose(file);
  is_counting = !is_counting;
}

int qemu_plugin_install(id plugin, const void* info, int count, char** arguments) {
  qemu_plugin_register_vcpu_tb_trans_cb(plugin, translated);
  qemu_plugin_register_vcpu_syscall_cb(plugin, called);
  return 0;
}
