// SPDX-License-Identifier: MIT
// The weights, with their zero point removed. The loader sees a ring of bytes, ordered by row,
// lane and column. Each lane reads a row of its own choice, which lets it skip its zeros.
// Plain beats are written at any alignment, and coded ones in whole groups, through the decoder.
// Where weights can be parked, the decoder takes words of two beats, so beats of code are paired.
module npu_weight_ring
  import npu_spec_pkg::*;
  import npu_pkg::*;
#(
    parameter int Columns = 16,
    parameter int BeatBytes = 8,
    parameter int Rows = 512,
    parameter int Parks = 0
) (
    input logic                    clk_i,
    input logic                    rst_ni,  // in reset, coded beats are taken and dropped
    input logic                    clearing_i,
    input logic [$clog2(Rows)-1:0] clear_row_i,

    input  logic                   plain_valid_i,
    output logic                   plain_ready_o,
    input  logic                   code_valid_i,
    output logic                   code_ready_o,
    input  chip_address_t          load_address_i,
    input  logic [  BeatBytes-1:0] load_mask_i,
    input  logic [8*BeatBytes-1:0] load_data_i,
    input  logic                   load_is_signed_i,
    input  logic                   load_halves_i,
    input  logic [            7:0] load_zero_point_i,
    input  logic                   load_ends_command_i,
    output logic                   load_end_o,

    // Never during a run from the bus. The address is the run's place in the ring.
    /* verilator lint_off UNUSEDSIGNAL */
    input  logic                    parked_valid_i,
    input  chip_address_t           parked_address_i,
    input  logic [ 2*BeatBytes-1:0] parked_mask_i,
    input  logic [16*BeatBytes-1:0] parked_data_i,
    input  logic                    parked_ends_run_i,
    /* verilator lint_on UNUSEDSIGNAL */

    input  logic                                      read_i,
    input  logic [Lanes-1:0][$clog2(Rows)-1:0]        row_i,
    output logic [Lanes-1:0][Columns*OperandBits-1:0] weights_o  // two cycles later
);
  localparam int Group = BeatBytes > 16 ? BeatBytes : 16;
  localparam int GroupBits = $clog2(Group);
  localparam int RowGroups = Lanes * Columns / Group;
  localparam int Span = Columns > Group ? Columns : Group;
  localparam int CodeBytes = Parks != 0 ? 2 * BeatBytes : BeatBytes;

  typedef logic [$clog2(Rows)-1:0] row_t;
  typedef logic [$clog2(RowGroups)-1:0] place_t;  // of a group in its row

  logic [Group-1:0] first_mask, second_mask;
  logic [8*Group-1:0] rotated, code_words, decoded_bytes;
  logic [Group*OperandBits-1:0] operands_q;
  logic [Span*OperandBits-1:0] repeated;
  logic [Lanes*Columns-1:0] write_q;
  place_t place_q, place;
  row_t load_row_q, write_row_q, first_group_row_q;
  logic plain, plain_q, writes, is_signed_q, halves_q, read_q, step_valid, decoded_valid;
  logic run_ended;
  logic [7:0] zero_point_q;
  logic [3:0] open_runs_q;  // that are wholly in the decoder, where each takes a stage or more
  logic code_valid, code_ends_run;
  chip_address_t code_address;
  logic [CodeBytes-1:0] code_mask;
  logic [8*CodeBytes-1:0] code_data;
  code_step_t step;
  /* verilator lint_off UNUSEDSIGNAL */
  code_step_t decoded;
  /* verilator lint_on UNUSEDSIGNAL */

  npu_write_port #(
      .Bytes(BeatBytes),
      .WordBytes(Group)
  ) u_load (
      .clk_i,
      .load_i(plain),
      .offset_i(load_address_i[GroupBits-1:0]),
      .mask_i(load_mask_i),
      .data_i(load_data_i),
      .first_mask_o(first_mask),
      .second_mask_o(second_mask),
      .data_o(rotated)
  );

  if (Parks != 0) begin : g_paired
    logic has_first_q;
    logic [BeatBytes-1:0] first_mask_q;
    logic [8*BeatBytes-1:0] first_data_q;

    assign code_valid = parked_valid_i || (code_valid_i && (has_first_q || load_ends_command_i));
    assign code_ends_run = parked_valid_i ? parked_ends_run_i : load_ends_command_i;
    assign code_address = parked_valid_i ? parked_address_i : load_address_i;
    assign code_mask = parked_valid_i ? parked_mask_i
                     : has_first_q ? {load_mask_i, first_mask_q} : CodeBytes'(load_mask_i);
    assign code_data = parked_valid_i ? parked_data_i
                                      : {load_data_i, has_first_q ? first_data_q : load_data_i};

    always_ff @(posedge clk_i) begin
      if (code_valid_i && code_ready_o) begin
        {first_mask_q, first_data_q} <= {load_mask_i, load_data_i};
        has_first_q <= !has_first_q && !load_ends_command_i;
      end
      if (!rst_ni) has_first_q <= 1'b0;
    end
  end else begin : g_single
    assign {code_valid, code_ends_run} = {code_valid_i, load_ends_command_i};
    assign {code_address, code_mask, code_data} = {load_address_i, load_mask_i, load_data_i};
  end

  npu_code_reader #(
      .BeatBytes(CodeBytes),
      .Group(Group),
      .RowGroups(RowGroups)
  ) u_code (
      .clk_i,
      .rst_ni,
      .beat_valid_i(code_valid),
      .beat_ready_o(code_ready_o),
      .beat_chip_i(code_address),
      .beat_mask_i(code_mask),
      .beat_data_i(code_data),
      .beat_ends_run_i(code_ends_run),
      .step_valid_o(step_valid),
      .step_o(step),
      .words_o(code_words)
  );

  npu_decoder #(
      .Group(Group)
  ) u_decoder (
      .clk_i,
      .rst_ni,
      .step_valid_i(step_valid),
      .step_i(step),
      .words_i(code_words),
      .step_valid_o(decoded_valid),
      .step_o(decoded),
      .bytes_o(decoded_bytes)
  );

  assign plain = plain_valid_i && plain_ready_o;
  assign run_ended = decoded_valid && decoded.ends_run;
  assign writes = plain_q || (decoded_valid && decoded.is_group);
  assign place = plain_q ? place_q : place_t'(decoded.group);
  assign repeated = {(Span / Group) {operands_q}};

  // Commands end in order, so a plain one waits until the decoder is empty.
  always_ff @(posedge clk_i) begin
    automatic logic run_closed = code_valid && code_ready_o && code_ends_run;
    open_runs_q <= rst_ni ? open_runs_q + 4'(run_closed) - 4'(run_ended) : '0;
    plain_ready_o <= !rst_ni || (open_runs_q == '0 && !code_valid_i);
    load_end_o <= (plain && load_ends_command_i) || run_ended;
  end

  always_ff @(posedge clk_i) begin
    read_q <= read_i;
    plain_q <= plain;
    {is_signed_q, halves_q, zero_point_q} <= {load_is_signed_i, load_halves_i, load_zero_point_i};
    {load_row_q, place_q} <= load_address_i[GroupBits+:$clog2(Rows*RowGroups)];

    // Neighbouring groups differ in parity, so two masks serve them all.
    write_q <= '0;
    if (clearing_i || writes) begin
      automatic logic [1:0][Group-1:0] masks = clearing_i || !plain_q ? '1
          : place[0] ? {first_mask, second_mask} : {second_mask, first_mask};

      for (int g = 0; g < RowGroups; g++) begin
        if (clearing_i || place == place_t'(g) || (plain_q && place == place_t'(g - 1))) begin
          write_q[g*Group+:Group] <= masks[g%2];
        end
      end
    end

    if (clearing_i) begin
      operands_q <= '0;
      {write_row_q, first_group_row_q} <= {2{clear_row_i}};
    end else if (writes) begin
      automatic row_t row = plain_q ? load_row_q : decoded.group[$bits(place_t)+:$bits(row_t)];
      automatic logic [8*Group-1:0] bytes = plain_q ? rotated : decoded_bytes;
      automatic logic is_signed = plain_q ? is_signed_q : decoded.is_signed;
      automatic logic [7:0] zero_point = plain_q ? zero_point_q : decoded.zero_point;

      for (int i = 0; i < Group; i++) begin
        automatic logic is_low = i % 2 == 0 && plain_q && halves_q;
        operands_q[i*OperandBits+:OperandBits] <=
            operand_of(bytes[8*i+:8], is_signed && !is_low, is_low ? '0 : zero_point);
      end
      write_row_q <= row;
      first_group_row_q <= row + row_t'(&place);
    end
  end

  for (genvar l = 0; l < Lanes; l++) begin : g_lane
    logic [Columns*OperandBits-1:0] row, row_q;

    npu_ram #(
        .Cells(Columns),
        .CellBits(OperandBits),
        .Rows(Rows)
    ) u_ram (
        .clk_i,
        .write_i(write_q[l*Columns+:Columns]),
        .write_row_i(l * Columns < Group ? first_group_row_q : write_row_q),
        .write_data_i(repeated[(l*Columns%Span)*OperandBits+:Columns*OperandBits]),
        .read_i,
        .read_row_i(row_i[l]),
        .read_data_o(row)
    );

    always_ff @(posedge clk_i) if (read_q) row_q <= row;
    assign weights_o[l] = row_q;
  end
endmodule
