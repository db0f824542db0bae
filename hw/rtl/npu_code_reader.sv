// SPDX-License-Identifier: MIT
// Cuts a run of coded weights into steps of up to eight words, one step a cycle.
// lib/compiler/emit/weight_code.h states the format.
//
// A block's header gives the length of each of its steps, so the next step never waits for the
// data of this one. The words lie in eight banks, so any eight in a row can be read at once.
module npu_code_reader
  import npu_spec_pkg::*;
  import npu_pkg::*;
#(
    parameter int BeatBytes = 8,
    parameter int Group = 16,  // weights in a group, and so bits in a word
    parameter int RowGroups = 16
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic                   beat_valid_i,
    output logic                   beat_ready_o,
    input  chip_address_t          beat_chip_i,
    /* verilator lint_off UNUSEDSIGNAL */
    input  logic [  BeatBytes-1:0] beat_mask_i,
    /* verilator lint_on UNUSEDSIGNAL */
    input  logic [8*BeatBytes-1:0] beat_data_i,
    input  logic                   beat_ends_run_i,

    output logic                  step_valid_o,
    output code_step_t            step_o,
    output logic [7:0][Group-1:0] words_o  // zero where the step has none
);
  localparam int WordBytes = Group / 8;
  localparam int BeatWords = BeatBytes / WordBytes;
  localparam chip_address_t LastInRow = chip_address_t'(RowGroups - 1);
  localparam int HeaderWords = BlockHeaderBytes / WordBytes;
  // The bus waits while the end of a run is decoded, for up to four cycles a word.
  localparam int BufferWords = 64;

  typedef logic [$clog2(BufferWords)-1:0] pointer_t;
  typedef logic signed [$clog2(BufferWords):0] level_t;
  typedef enum logic [2:0] {
    Peek,   // reads what may be a header, and takes its first word
    Parse,
    Skip,   // takes the rest of the header
    Batch,
    Weights
  } state_e;

  state_e state_q;
  pointer_t write_q, read_q;
  level_t level_q;  // words not yet taken; negative once a step has run past the end
  logic [3:0] arrived_q, words_q, fetched_words_q, entry_index_q;
  logic [12:0] groups_left_q;
  logic [2:0] rotation_q, fetched_shift_q, low_bits_q;
  logic begun_q, closing_q, closed_q, last_group_q, fetched_q, peeked_q, header_valid_q;
  logic accept, overrun, fire, is_raw;
  logic [BlockHeaderBytes-1:0][7:0] header_q;
  logic [7:0] entry_q;
  /* verilator lint_off UNUSEDSIGNAL */
  block_word_t block, next_block;
  batch_word_t entry;
  /* verilator lint_on UNUSEDSIGNAL */
  chip_address_t group_q;
  code_step_t fetched_step_q;
  logic [Group-1:0] banks_q[8];

  function automatic logic [2:0] header_last(logic [2:0] field);
    return field & 3'(HeaderWords - 1);
  endfunction

  // A header's entries follow its first two bytes, and are empty beyond its end.
  function automatic logic has_entry(logic [2:0] field, logic [3:0] index);
    return index != '0 && 3'(index / 4'(WordBytes)) <= header_last(field);
  endfunction

  assign block = header_q[3:0];
  assign next_block = 32'(words_o);
  assign entry = 32'(entry_q);
  assign is_raw = &block.width_last;
  assign accept = beat_valid_i && beat_ready_o;
  assign overrun = closed_q && level_q < 0;
  assign fire = state_q != Parse && level_q >= (closed_q ? 0 : 8);

  for (genvar b = 0; b < 8; b++) begin : g_bank
    (* ram_style = "distributed" *) logic [Group-1:0] memory[BufferWords/8];

    always_ff @(posedge clk_i) begin
      if (accept && write_q[2:0] == 3'(b / BeatWords * BeatWords)) begin
        memory[write_q[5:3]] <= beat_data_i[b%BeatWords*Group+:Group];
      end
      if (fire) banks_q[b] <= memory[read_q[5:3]+3'(4'(b)<4'(read_q[2:0]))];
    end
  end

  always_ff @(posedge clk_i) begin
    automatic level_t level = level_q + level_t'(arrived_q);

    arrived_q <= '0;
    level_q <= fire ? level - level_t'(words_q) : level;
    closed_q <= closing_q;
    // Three more beats may come before they count.
    beat_ready_o <= level_q < level_t'(BufferWords / 2) && !closing_q &&
                    !(accept && beat_ends_run_i);
    if (fire) read_q <= read_q + pointer_t'(words_q);

    if (accept) begin
      automatic logic [2:0] first = '0, last = '0;
      for (int i = BeatWords - 1; i >= 0; i--) if (beat_mask_i[i*WordBytes]) first = 3'(i);
      for (int i = 0; i < BeatWords; i++) if (beat_mask_i[i*WordBytes]) last = 3'(i);
      write_q <= write_q + pointer_t'(BeatWords);
      arrived_q <= beat_ends_run_i ? 4'(last) + 1'b1 : 4'(BeatWords);
      {begun_q, closing_q} <= {1'b1, beat_ends_run_i};
      if (!begun_q) begin
        read_q  <= pointer_t'(first);
        level_q <= -level_t'(first);
      end
    end

    if (!rst_ni || overrun) begin
      {arrived_q, level_q, write_q, begun_q, closing_q, closed_q} <= '0;
      beat_ready_o <= 1'b1;
    end
  end

  always_ff @(posedge clk_i) begin
    if (!begun_q) begin
      // The beat starts before its run, so the first Peek rounds this up to the run's row.
      if (beat_valid_i) group_q <= beat_chip_i / chip_address_t'(Group);
      header_q[1:0] <= 16'(block_word_t'{ends_span: 1'b1, default: '0});
      {state_q, words_q} <= {Peek, 4'd1};
    end else if (state_q == Parse && header_valid_q) begin
      header_q <= $bits(header_q)'(words_o);
      entry_q <= has_entry(next_block.header_last, 4'd2) ? next_block[23:16] : '0;
      entry_index_q <= 4'd3;
      low_bits_q <= next_block.width_last < 3'(EscapeBits) ? '0 :
                    next_block.width_last - 3'(EscapeBits - 1);
      {state_q, words_q} <= {Skip, 1'b0, header_last(next_block.header_last)};
    end else if (fire) begin
      if (state_q == Weights) group_q <= group_q + 1'b1;

      if (state_q == Peek) begin
        if (block.ends_span) group_q <= (group_q + LastInRow) & ~LastInRow;
        state_q <= Parse;
      end else if (state_q == Batch) begin
        entry_q <= has_entry(block.header_last, entry_index_q) ? header_q[entry_index_q] : '0;
        entry_index_q <= entry_index_q + 1'b1;
        {state_q, words_q} <= {Weights, 4'(block.width_last) + 1'b1};
      end else if (state_q == Weights && !last_group_q) begin
        groups_left_q <= groups_left_q - 1'b1;
        last_group_q  <= groups_left_q == 13'd1;
        if (is_raw && groups_left_q == 13'd1) words_q <= 4'(block.words_last[2:0]) + 1'b1;
      end else if (state_q == Skip && is_raw) begin
        groups_left_q <= block.words_last[15:3];
        last_group_q <= block.words_last[15:3] == '0;
        words_q <= block.words_last[15:3] == '0 ? 4'(block.words_last[2:0]) + 1'b1 : 4'd8;
        state_q <= Weights;
      end else if (!is_raw && entry.groups != '0) begin
        groups_left_q <= 13'(entry.groups) - 1'b1;
        last_group_q <= entry.groups == 4'd1;
        {state_q, words_q} <= {Batch, entry.has_batch ? 4'(entry.width_last) + 1'b1 : 4'd0};
      end else begin
        {state_q, words_q} <= {Peek, 4'd1};
      end
    end
  end

  // A batch's planes are turned so that they lie above the low bits, where they are to be added.
  always_ff @(posedge clk_i) begin
    fetched_q <= rst_ni && fire;
    if (fire) begin
      automatic logic [2:0] shift = state_q == Batch ? low_bits_q : '0;
      rotation_q <= read_q[2:0] - shift;
      fetched_shift_q <= shift;
      fetched_words_q <= state_q == Peek ? 4'd8 : words_q;
      peeked_q <= state_q == Peek;
      fetched_step_q <= '{
          begins_span: state_q == Peek && block.ends_span,
          is_batch: state_q == Batch && words_q != '0,
          is_group: state_q == Weights,
          is_raw: is_raw,
          escape_planes: 8'hff << low_bits_q & 8'hff >> ~block.width_last,
          group: group_q,
          is_signed: block.is_signed,
          zero_point: block.zero_point,
          default: '0
      };
    end

    // A step that ran past the end would show what an earlier run left in the banks.
    step_valid_o <= rst_ni && (fetched_q || overrun);
    header_valid_q <= fetched_q && peeked_q && !overrun;
    if (fetched_q) begin
      automatic logic [7:0] present = ~(8'hff << fetched_words_q) << fetched_shift_q;
      for (int i = 0; i < 8; i++) words_o[i] <= present[i] ? banks_q[3'(i)+rotation_q] : '0;
      step_o <= fetched_step_q;
    end
    if (overrun) {step_o.is_batch, step_o.is_group, step_o.ends_run} <= 3'b001;
  end
endmodule
