// SPDX-License-Identifier: MIT
// Eight interleaved banks behind four unaligned read ports and two unaligned write ports. The
// compute unit has priority, and the DMA takes whichever banks it leaves free. But the DMA holds up
// the bus while it waits, so after a time it asks the compute unit to pause.
module npu_activation_memory
  import npu_spec_pkg::*;
  import npu_pkg::*;
#(
    parameter int WordBytes = 16,
    parameter int Columns = 16,
    parameter int BusBytes = 8,
    parameter int StoreBytes = 8,
    parameter int Rows = 2048,
    parameter Style = "block"
) (
    input logic                    clk_i,
    input logic                    rst_ni,
    input logic                    clearing_i,
    input logic [$clog2(Rows)-1:0] clear_row_i,

    // The compute unit's three ports, which share a bank only to share a word; then the store's.
    input  read_t                                read_i[WindowRows+1],
    output logic [WindowRows:0][8*WordBytes-1:0] read_data_o,
    output logic                                 store_ready_o,

    input logic                 result_valid_i,
    input chip_address_t        result_address_i,
    input logic [  Columns-1:0] result_mask_i,
    input logic [8*Columns-1:0] result_data_i,

    input  logic                  load_valid_i,
    input  chip_address_t         load_address_i,
    input  logic [  BusBytes-1:0] load_mask_i,
    input  logic [8*BusBytes-1:0] load_data_i,
    input  logic                  load_ends_command_i,
    output logic                  load_ready_o,
    output logic                  load_end_o,

    output logic dma_waiting_o,
    output logic dma_starved_o
);
  localparam int OffsetBits = $clog2(WordBytes);
  localparam int Store = WindowRows;
  localparam int PatienceBits = 7;

  typedef logic [$clog2(Rows)-1:0] row_t;

  // Only a word that spills from the last bank into the first lies in the next row.
  function automatic row_t row_of(chip_address_t address, int bank);
    return row_t'(address >> (OffsetBits + 3)) + row_t'(bank == 0 && &address[OffsetBits+:3]);
  endfunction

  logic [ActivationBanks-1:0][8*WordBytes-1:0] words_q;
  logic [8*WordBytes-1:0] result_word, load_word;
  logic [WordBytes-1:0] result_first, result_second, load_first, load_second;
  bank_set_t compute_banks, result_banks_q, load_banks_q;
  chip_address_t result_address_q, load_address_q;
  logic load_ends_command_q, clearing_q;
  logic [PatienceBits:0] waited_q;

  assign compute_banks = read_i[0].banks | read_i[1].banks | read_i[2].banks;
  assign store_ready_o = (compute_banks & read_i[Store].banks) == '0;
  assign dma_waiting_o = !load_ready_o || !store_ready_o;
  assign dma_starved_o = waited_q[PatienceBits];

  always_ff @(posedge clk_i) begin
    if (!rst_ni || !dma_waiting_o) waited_q <= '0;
    else if (!dma_starved_o) waited_q <= waited_q + 1'b1;
  end

  for (genvar p = 0; p <= Store; p++) begin : g_read
    // Only a convolution, on the first two ports, reads whole words.
    localparam int Bytes = p == Store ? StoreBytes : p == 2 ? Columns : WordBytes;

    logic [8*Bytes-1:0] data;

    assign read_data_o[p] = (8 * WordBytes)'(data);

    npu_read_port #(
        .WordBytes(WordBytes),
        .Bytes(Bytes)
    ) u_port (
        .clk_i,
        .valid_i(read_i[p].banks != '0),
        .read_i (read_i[p]),
        .banks_i(words_q),
        .data_o (data)
    );
  end

  npu_write_port #(
      .Bytes(Columns),
      .WordBytes(WordBytes)
  ) u_result (
      .clk_i,
      .load_i(result_valid_i),
      .offset_i(result_address_i[OffsetBits-1:0]),
      .mask_i(result_mask_i),
      .data_i(result_data_i),
      .first_mask_o(result_first),
      .second_mask_o(result_second),
      .data_o(result_word)
  );

  npu_write_port #(
      .Bytes(BusBytes),
      .WordBytes(WordBytes)
  ) u_load (
      .clk_i,
      .load_i((load_valid_i && load_ready_o) || clearing_i),
      .offset_i(clearing_i ? '0 : load_address_i[OffsetBits-1:0]),
      .mask_i(load_mask_i),
      .data_i(clearing_i ? '0 : load_data_i),
      .first_mask_o(load_first),
      .second_mask_o(load_second),
      .data_o(load_word)
  );

  always_ff @(posedge clk_i) begin
    automatic bank_set_t result_banks =
        result_valid_i ? banks_of(result_address_i, Columns, WordBytes) : '0;
    automatic bank_set_t load_banks = !load_ready_o ? load_banks_q
        : load_valid_i ? banks_of(load_address_i, BusBytes, WordBytes) : '0;

    clearing_q <= clearing_i;
    result_address_q <= result_address_i;
    {result_banks_q, load_banks_q} <= {result_banks, load_banks};
    load_ready_o <= !rst_ni || (result_banks & load_banks) == '0;
    if (load_ready_o) begin
      load_address_q <= clearing_i ? chip_address_t'(clear_row_i) << (OffsetBits + 3)
                                   : load_address_i;
      load_ends_command_q <= load_valid_i && load_ends_command_i;
    end
    load_end_o <= load_ends_command_q && load_ready_o;
    if (!rst_ni) {result_banks_q, load_banks_q, load_ends_command_q, load_end_o} <= '0;
  end

  for (genvar b = 0; b < ActivationBanks; b++) begin : g_bank
    logic read_q, answers_q;
    row_t read_row_q, write_row_q;
    logic [WordBytes-1:0] write_q;
    logic [8*WordBytes-1:0] write_data_q, word;

    // Block RAM answers too late in the cycle for any logic to follow.
    always_ff @(posedge clk_i) begin
      answers_q <= read_q;
      if (answers_q) words_q[b] <= word;
    end

    always_ff @(posedge clk_i) begin
      read_q <= compute_banks[b] || read_i[Store].banks[b];
      if (read_i[0].banks[b]) read_row_q <= row_of(read_i[0].address, b);
      else if (read_i[1].banks[b]) read_row_q <= row_of(read_i[1].address, b);
      else if (read_i[2].banks[b]) read_row_q <= row_of(read_i[2].address, b);
      else if (read_i[Store].banks[b]) read_row_q <= row_of(read_i[Store].address, b);

      write_q <= '0;
      if (result_banks_q[b]) begin
        write_q <= result_address_q[OffsetBits] == 1'(b) ? result_first : result_second;
        write_row_q <= row_of(result_address_q, b);
        write_data_q <= result_word;
      end else if (clearing_q || (load_banks_q[b] && load_ready_o)) begin
        write_q <= clearing_q ? '1 : load_address_q[OffsetBits] == 1'(b) ? load_first : load_second;
        write_row_q <= row_of(load_address_q, b);
        write_data_q <= load_word;
      end
    end

    npu_ram #(
        .Cells(WordBytes),
        .CellBits(8),
        .Rows(Rows),
        .Style(Style)
    ) u_ram (
        .clk_i,
        .write_i(write_q),
        .write_row_i(write_row_q),
        .write_data_i(write_data_q),
        .read_i(read_q),
        .read_row_i(read_row_q),
        .read_data_o(word)
    );
  end
endmodule
