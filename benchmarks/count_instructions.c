// A plugin for QEMU. Between two of the guest's calls of umask(MARK), it counts the instructions
// of each translated block. At the second it prints them, and an empty line, to the file COUNTS.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { MARK = 0x7ffffe12, MOST_BLOCKS = 1 << 22 };

// Debian ships no header for plugins.
typedef uint64_t id;
uint64_t qemu_plugin_tb_vaddr(const void* block);
size_t qemu_plugin_tb_n_insns(const void* block);
void qemu_plugin_register_vcpu_tb_trans_cb(id, void (*)(id, void*));
void qemu_plugin_register_vcpu_tb_exec_cb(void*, void (*)(unsigned, void*), int, void*);
void qemu_plugin_register_vcpu_syscall_cb(id, void (*)(id, unsigned, int64_t, uint64_t));

int qemu_plugin_version = VERSION;

static struct { uint64_t address, size, runs; } blocks[MOST_BLOCKS];
static size_t used;

static void ran(unsigned cpu, void* runs) { ++*(uint64_t*)runs; }

static void translated(id plugin, void* block) {
  if (used == MOST_BLOCKS) abort();
  blocks[used].address = qemu_plugin_tb_vaddr(block);
  blocks[used].size = qemu_plugin_tb_n_insns(block);
  qemu_plugin_register_vcpu_tb_exec_cb(block, ran, 0, &blocks[used++].runs);
}

static void called(id plugin, unsigned cpu, int64_t number, uint64_t argument) {
  static int is_counting;
  if (argument != MARK) return;
  FILE* file = is_counting ? fopen(COUNTS, "a") : NULL;
  for (size_t i = 0; i < used; blocks[i++].runs = 0) {
    if (file && blocks[i].runs) fprintf(file, "%lu %lu\n", blocks[i].address, blocks[i].size * blocks[i].runs);
  }
  if (file) fputs("\n", file), fclose(file);
  is_counting = !is_counting;
}

int qemu_plugin_install(id plugin, const void* info, int count, char** arguments) {
  qemu_plugin_register_vcpu_tb_trans_cb(plugin, translated);
  qemu_plugin_register_vcpu_syscall_cb(plugin, called);
  return 0;
}
