// SPDX-License-Identifier: MIT
// Reads the activations of each step, removes their zero point and generates the padding.
//
// A convolution reads 32 bytes of a run: two consecutive words, or where words are that long, one
// for each pixel of a pair. The other modes read three rows of a window, or A and B. Reads that
// need the same bank go one after another, so any layout is correct.
module npu_reader
  import npu_spec_pkg::*;
  import npu_pkg::*;
#(
    parameter int WordBytes = 16,
    parameter int Columns   = 16
) (
    input logic     clk_i,
    input logic     rst_ni,
    /* verilator lint_off UNUSEDSIGNAL */
    input compute_t command_i,
    /* verilator lint_on UNUSEDSIGNAL */

    input  logic   valid_i,
    input  step_t  step_i,
    input  place_t place_i,
    output logic   ready_o,

    output read_t                                  read_o[WindowRows],
    input  logic [WindowRows-1:0][8*WordBytes-1:0] read_data_i,

    output logic early_valid_o,  // a cycle before its operands
    output step_t                                            early_step_o,
    output logic [WindowRows-1:0][WordBytes*OperandBits-1:0] operands_o,
    output logic [StepBytes-1:0] nonzero_o  // CONV: which operands to multiply
);
  localparam bit TwoWords = WordBytes < StepBytes;

  typedef logic [WindowRows-1:0] ports_t;
  typedef logic [LaneBits+1:0] count_t;  // 0 to StepBytes
  typedef struct packed {
    logic   valid;
    ports_t loads;  // operands to replace
    ports_t inside_input;
    step_t  step;
    count_t from;   // CONV: the bytes of the piece that lie inside the input
    count_t to;
  } flight_t;

  // A command's first step comes a cycle after the command.
  logic conv_q, two_words, binary_q, window_q;

  assign two_words = TwoWords && conv_q;

  always_ff @(posedge clk_i) begin
    conv_q   <= command_i.mode == ModeConv;
    binary_q <= command_i.mode inside {ModeAdd, ModeMul};
    window_q <= !(command_i.mode inside {ModeConv, ModeAdd, ModeMul, ModeReduce});
  end

  // Stage 1: rows and bounds.
  logic valid1_q, before1_q;
  step_t step1_q;
  ports_t wanted1_q;
  chip_address_t rows1_q[WindowRows], start1_q, b_address1_q;
  logic signed [18:0] y1_q[WindowRows];
  logic signed [22:0] to_limit1_q;
  count_t from1_q, run1_q;

  always_ff @(posedge clk_i) begin
    if (ready_o && valid_i) begin
      step1_q <= step_i;
      wanted1_q <= {WindowRows{place_i.reads}} &
          (window_q ? {place_i.more_rows, 1'b1} : {1'b0, step_i.token.pair, 1'b1});
      rows1_q[0] <= place_i.row;
      rows1_q[1] <= two_words ? place_i.row + chip_address_t'(WordBytes)
          : ring_add(place_i.row, ring_step(command_i.a_tap_step, command_i.a_size));
      rows1_q[2] <= ring_add(place_i.row, ring_step(command_i.a_tap2_step, command_i.a_size));
      y1_q[0] <= 19'(place_i.y);
      y1_q[1] <= 19'(place_i.y) + 19'(command_i.y_tap_step);
      y1_q[2] <= 19'(place_i.y) + 19'({command_i.y_tap_step, 1'b0});
      start1_q <= place_i.base + chip_address_t'(place_i.x);
      b_address1_q <= place_i.b_address;
      before1_q <= place_i.x < 0;
      from1_q <= place_i.x >= 0 ? '0
          : &place_i.x[21:LaneBits+1] ? -count_t'(place_i.x) : count_t'(StepBytes);
      to_limit1_q <= $signed(23'(command_i.x_limit)) - 23'(place_i.x);
      run1_q <= place_i.ends_run ? count_t'(command_i.run_last[LaneBits:0]) + 1'b1
                                 : count_t'(StepBytes);
    end
  end

  // Stage 2: addresses.
  flight_t flight2_q;
  chip_address_t addresses2_q[WindowRows];

  always_ff @(posedge clk_i) begin
    if (ready_o) begin
      automatic logic beyond = to_limit1_q[22], far = to_limit1_q[21:LaneBits+1] != '0;
      automatic count_t near = count_t'(to_limit1_q[LaneBits:0]);
      automatic logic x_inside = conv_q || (!before1_q && !beyond && (far || near != '0));
      automatic ports_t inside_input;
      for (int p = 0; p < WindowRows; p++) begin
        inside_input[p] = valid1_q && wanted1_q[p] && x_inside &&
                          $unsigned(y1_q[p]) < 19'(command_i.y_limit);
        addresses2_q[p] <= start1_q + rows1_q[p];
      end
      if (two_words) inside_input[1] = inside_input[0] && run1_q > count_t'(WordBytes);
      if (binary_q) begin
        inside_input[1] = valid1_q && wanted1_q[0];
        addresses2_q[1] <= b_address1_q;
      end
      if (command_i.adds) begin
        inside_input[2] = valid1_q && step1_q.addend;
        addresses2_q[2] <= b_address1_q;
      end
      flight2_q <= '{valid1_q, {WindowRows{valid1_q}}, inside_input, step1_q, from1_q,
                     beyond ? '0 : !far && near < run1_q ? near : run1_q};
      valid1_q <= valid_i;
    end
    if (!rst_ni) {valid1_q, flight2_q.valid, flight2_q.loads, flight2_q.inside_input} <= '0;
  end

  // Stage 3: banks. Stage 4 issues the ports that do not clash with an earlier one.
  flight_t flight3_q, flight_q[ReadLatency+1];
  read_t reads3_q[WindowRows];
  ports_t deferred3_q;

  function automatic ports_t clashes(bank_set_t first, bank_set_t second, bank_set_t third);
    return {(third & (first | second)) != '0, (second & first) != '0, 1'b0};
  endfunction

  assign ready_o = deferred3_q == '0;

  always_ff @(posedge clk_i) begin
    automatic bank_set_t banks[WindowRows];
    for (int p = 0; p < WindowRows; p++) begin
      read_o[p] <= reads3_q[p];
      if (deferred3_q[p]) read_o[p].banks <= '0;
      if (!ready_o) banks[p] = deferred3_q[p] ? reads3_q[p].banks : '0;
      else if (!flight2_q.inside_input[p]) banks[p] = '0;
      else if (conv_q && p < 2) banks[p] = banks_of(addresses2_q[p], WordBytes, WordBytes);
      else banks[p] = banks_of(addresses2_q[p], Columns, WordBytes);
      if (ready_o) reads3_q[p] <= '{banks[p], addresses2_q[p], 5'(flight2_q.step.phase)};
      else reads3_q[p].banks <= banks[p];
    end
    deferred3_q <= two_words ? '0 : clashes(banks[0], banks[1], banks[2]);
    if (ready_o) flight3_q <= flight2_q;
    else flight3_q.loads <= deferred3_q;

    flight_q[0] <= flight3_q;
    flight_q[0].valid <= flight3_q.valid && ready_o;
    flight_q[0].loads <= flight3_q.loads & ~deferred3_q;
    for (int i = 1; i <= ReadLatency; i++) flight_q[i] <= flight_q[i-1];

    if (!rst_ni) begin
      {deferred3_q, flight3_q.valid} <= '0;
      for (int p = 0; p < WindowRows; p++) {reads3_q[p].banks, read_o[p].banks} <= '0;
      for (int i = 0; i <= ReadLatency; i++) flight_q[i].valid <= 1'b0;
    end
  end

  // The data arrive. A convolution's bytes were rotated to the slots of their weights.
  /* verilator lint_off UNUSEDSIGNAL */
  flight_t nearing, landing, landed;
  /* verilator lint_on UNUSEDSIGNAL */
  logic [StepBytes-1:0] bytes_inside_q, slots_inside_q;
  logic [WordBytes-1:0] nonzero_q[2];

  assign nearing = flight_q[ReadLatency-2];
  assign landing = flight_q[ReadLatency-1];
  assign landed = flight_q[ReadLatency];
  assign early_valid_o = landed.valid;
  assign early_step_o = landed.step;
  assign nonzero_o = StepBytes'(nonzero_q[0]) | StepBytes'(nonzero_q[1]) << (StepBytes - WordBytes);

  always_ff @(posedge clk_i) begin
    bytes_inside_q <= ({StepBytes{1'b1}} << nearing.from) & ~({StepBytes{1'b1}} << nearing.to);
    for (int i = 0; i < StepBytes; i += WordBytes) begin
      slots_inside_q[i+:WordBytes] <=
          WordBytes'({2{bytes_inside_q[i+:WordBytes]}} << landing.step.phase >> WordBytes);
    end
  end

  for (genvar p = 0; p < WindowRows; p++) begin : g_port
    logic [1:0] is_signed_q;  // for the even and the odd bytes
    logic [1:0][7:0] zero_point_q;
    logic [WordBytes*OperandBits-1:0] operands_q;

    assign operands_o[p] = operands_q;

    always_ff @(posedge clk_i) begin
      automatic logic is_signed, halves;
      automatic logic [7:0] zero_point;

      {is_signed, halves, zero_point} = (p == 1 && binary_q) || (p == 2 && command_i.adds) ?
          {command_i.b_signed, command_i.b_halves, command_i.b_zero_point} :
          {command_i.a_signed, command_i.a_halves, command_i.a_zero_point};
      is_signed_q  <= {is_signed, is_signed && !halves};
      zero_point_q <= {zero_point, halves ? 8'd0 : zero_point};
      if (landed.loads[p] && landed.inside_input[p]) begin
        for (int l = 0; l < WordBytes; l++) begin
          operands_q[l*OperandBits+:OperandBits] <=
              operand_of(read_data_i[p][8*l+:8], is_signed_q[l%2], zero_point_q[l%2]);
        end
      end else if (landed.loads[p]) begin
        operands_q <= '0;
      end
    end

    if (p < 2) begin : g_nonzero
      always_ff @(posedge clk_i) begin
        if (conv_q && landed.loads[p]) begin
          for (int l = 0; l < WordBytes; l++) begin
            nonzero_q[p][l] <= landed.inside_input[p] &&
                               slots_inside_q[(p*WordBytes+l)%StepBytes] &&
                               read_data_i[p][8*l+:8] !=
                                   (zero_point_q[l%2] ^ {is_signed_q[l%2], 7'b0});
          end
        end
      end
    end
  end
endmodule
