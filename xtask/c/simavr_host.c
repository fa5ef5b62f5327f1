/* Runs an ATmega1284P program in simavr for a number of cycles. */
#include <simavr/sim_avr.h>
#include <simavr/sim_elf.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    static elf_firmware_t firmware;
    avr_t *avr = avr_make_mcu_by_name("atmega1284p");
    if (argc != 3 || !avr || elf_read_firmware(argv[1], &firmware) || avr_init(avr)) return 1;
    avr_load_firmware(avr, &firmware);
    for (avr_cycle_count_t end = strtoull(argv[2], NULL, 10); avr->cycle < end;)
        if (avr_run(avr) != cpu_Running) return 1;
    return 0;
}
