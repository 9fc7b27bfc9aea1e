// Chooses among the compiled copies of the kernels at run time.
#include <atomic>
#include <stdexcept>

#include "ifuml.hpp"

namespace ifuml {

namespace baseline {
extern const Kernels table;
}
namespace avx2 {
extern const Kernels table;
}
namespace avx512 {
extern const Kernels table;
}

namespace {

std::vector<const Kernels*> runnable() {
    std::vector<const Kernels*> tables;
#if defined(__x86_64__)
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
            __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")) {
            tables.push_back(&avx512::table);
        }
        tables.push_back(&avx2::table);
    }
#endif
    tables.push_back(&baseline::table);
    return tables;
}

std::atomic<const Kernels*>& active() {
    static std::atomic<const Kernels*> table{runnable().front()};
    return table;
}

}  // namespace

std::vector<std::string> instruction_sets() {
    std::vector<std::string> names;
    for (const Kernels* table : runnable()) names.emplace_back(table->name);
    return names;
}

void use_instruction_set(const std::string& name) {
    std::string choices;
    for (const Kernels* table : runnable()) {
        if (name == table->name) return active().store(table);
        choices += std::string(" ") + table->name;
    }
    throw std::invalid_argument("no instruction set '" + name + "' here; choose from:" + choices);
}

const Kernels& kernels() { return *active().load(); }

}  // namespace ifuml
