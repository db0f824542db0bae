// SPDX-License-Identifier: MIT
// The AXI read channels: picks among four requesters, and steers the beats that come back.
// Page tables go first, and weights and activations take turns. Commands come next: they are
// fetched far ahead, and when they run out, the others stop asking. Loads that yield go last.
//
// With two ports, each burst goes to the port that has less to bring, and the bursts are handed on
// in the order of their issue, two aligned beats at a time. A burst is then only issued when its
// port's buffer has room for it: a port that waited for the other could lock up a bus they share.
module npu_axi_read
  import npu_spec_pkg::*;
  import npu_pkg::*;
#(
    parameter  int BusBytes  = 8,
    parameter  int Ports     = 1,  // or 2
    localparam int BeatBytes = Ports * BusBytes
) (
    input  logic clk_i,
    input  logic rst_ni,
    input  logic running_i,
    output logic idle_o,
    output logic error_o,

    // Indexed by sink.
    input  logic   [3:0] burst_valid_i,
    input  burst_t       burst_i      [4],
    output logic   [3:0] burst_ready_o,
    input  logic         load_yields_i,

    output logic [Ports-1:0]                   arvalid_o,
    input  logic [Ports-1:0]                   arready_i,
    output logic [Ports-1:0][PhysicalBits-1:0] araddr_o,
    output logic [Ports-1:0][             7:0] arlen_o,
    input  logic [Ports-1:0]                   rvalid_i,
    output logic [Ports-1:0]                   rready_o,
    input  logic [Ports-1:0][  8*BusBytes-1:0] rdata_i,
    input  logic [Ports-1:0]                   rerror_i,

    // Page tables, commands and look-up tables come one bus beat at a time, in the lowest bytes.
    output logic [            5:0] beat_valid_o,  // by sink
    input  logic [            5:0] beat_ready_i,
    output chip_address_t          beat_chip_o,
    output logic [  BeatBytes-1:0] beat_mask_o,
    output logic [8*BeatBytes-1:0] beat_data_o,
    output logic                   beat_ends_command_o,
    output logic                   beat_is_signed_o,
    output logic                   beat_halves_o,
    output logic [            7:0] beat_zero_point_o,
    output logic [            1:0] beats_taken_o
);
  localparam int BufferBeats = Ports == 1 ? 16 : 128;

  typedef logic [$clog2(BufferBeats):0] count_t;
  typedef struct packed {
    sink_e      sink;
    logic       is_narrow;
    logic       port;
    logic       ends_command;
    logic       is_signed;
    logic       halves;
    logic [7:0] zero_point;
  } tag_t;
  typedef struct packed {
    logic                  error;
    logic [8*BusBytes-1:0] data;
  } beat_t;

  logic [1:0] chosen;
  logic has_urgent_load, weights_turn_q, issue, record_q, free_port, has_room, port_q, unused_full;
  logic [$clog2(OpenBursts):0] open_q;
  burst_t burst_q;
  sink_e sink_q;
  tag_t new_tag, tag;
  logic tag_valid, last, port, advance, take, takes_both, takes_upper, completes, closes;
  logic lower_taken_q;
  chip_address_t chip;
  logic [BeatBytes-1:0] mask;
  logic [1:0] halves;
  count_t counts[2];
  beat_t [Ports-1:0] buffered[Ports], beats;

  always_comb begin
    has_urgent_load = burst_valid_i[2'(SinkActivations)] && !load_yields_i;
    if (burst_valid_i[2'(SinkTlb)]) chosen = 2'(SinkTlb);
    else if (burst_valid_i[2'(SinkWeights)] && (weights_turn_q || !has_urgent_load))
      chosen = 2'(SinkWeights);
    else if (burst_valid_i[2'(SinkFetch)] && !has_urgent_load) chosen = 2'(SinkFetch);
    else chosen = 2'(SinkActivations);

    new_tag = '{sink_q, 1'b0, port_q, burst_q.ends_command, burst_q.is_signed, burst_q.halves,
                burst_q.zero_point};
    if (burst_q.special) new_tag.sink = sink_q == SinkWeights ? SinkCode : SinkTable;
    new_tag.is_narrow = new_tag.sink inside {SinkTlb, SinkFetch, SinkTable};
  end

  assign issue = running_i && burst_valid_i != '0 && has_room && !open_q[$clog2(OpenBursts)];
  assign burst_ready_o = 4'(issue) << chosen;
  assign idle_o = open_q == '0;

  if (Ports == 1) begin : g_one
    logic unused_halves;

    assign unused_halves = ^{halves, lower_taken_q, tag.is_narrow, tag.port};
    assign {free_port, has_room} = {1'b0, !arvalid_o};
    assign {port, takes_both, takes_upper, completes} = 4'b0001;
    assign beats = buffered[0];
    assign counts[1] = '0;
  end else begin : g_two
    count_t owed_q[2];  // beats that were asked for and not yet handed on
    logic choice_q;

    assign free_port = choice_q;
    assign has_room = !record_q && !arvalid_o[choice_q] &&
                      owed_q[choice_q] <= count_t'(BufferBeats - 16);
    assign port = tag.port;
    assign takes_both = &halves && !tag.is_narrow;
    assign takes_upper = lower_taken_q || !halves[0];
    assign completes = takes_both || takes_upper || !halves[1];

    // A half that the burst lacks would show what an earlier job left in the buffer.
    assign beats[0] = takes_upper && !tag.is_narrow ? '0 : buffered[port][0];
    assign beats[1] = takes_both ? buffered[port][1] : takes_upper ? buffered[port][0] : '0;

    always_ff @(posedge clk_i) begin
      for (int p = 0; p < 2; p++) begin
        owed_q[p] <= owed_q[p] + (record_q && port_q == 1'(p) ? count_t'(arlen_o[p]) + 1'b1 : '0)
                               - (port == 1'(p) ? count_t'(beats_taken_o) : '0);
        if (!rst_ni) owed_q[p] <= '0;
      end
      choice_q <= rst_ni && (record_q ? !port_q : owed_q[1] < owed_q[0]);
    end
  end

  npu_beats #(
      .BusBytes(BeatBytes),
      .Depth(OpenBursts),
      .TagBits($bits(tag_t))
  ) u_beats (
      .clk_i,
      .rst_ni,
      .push_i  (record_q),
      .burst_i (burst_q),
      .tag_i   (new_tag),
      .full_o  (unused_full),
      .valid_o (tag_valid),
      .chip_o  (chip),
      .mask_o  (mask),
      .halves_o(halves),
      .last_o  (last),
      .tag_o   (tag),
      .next_i  (take && completes)
  );

  assign advance = (beat_valid_o & ~beat_ready_i) == '0;
  assign take = tag_valid && counts[port] > count_t'(takes_both) && advance;
  assign closes = take && completes && last;
  assign beats_taken_o = {take && takes_both, take && !takes_both};

  for (genvar p = 0; p < Ports; p++) begin : g_port
    logic full;
    logic [PhysicalBits-1:0] address_q;
    logic [7:0] bytes_last_q;

    assign araddr_o[p] = address_q & -PhysicalBits'(BusBytes);
    assign arlen_o[p]  = beats_last_of(address_q[7:0], bytes_last_q, 8'(BusBytes));
    assign rready_o[p] = !full;

    always_ff @(posedge clk_i) begin
      automatic logic issues = issue && free_port == 1'(p);
      if (issues) address_q <= burst_i[chosen].address;
      if (issues) bytes_last_q <= burst_i[chosen].bytes_last;
      arvalid_o[p] <= rst_ni && (issues || (arvalid_o[p] && !arready_i[p]));
    end

    npu_read_buffer #(
        .Width($bits(beat_t)),
        .Depth(BufferBeats),
        .Banks(Ports)
    ) u_buffer (
        .clk_i,
        .rst_ni,
        .push_i (rvalid_i[p] && rready_o[p]),
        .data_i ({rerror_i[p], rdata_i[p]}),
        .full_o (full),
        .count_o(counts[p]),
        .data_o (buffered[p]),
        .pops_i (port == 1'(p) ? Ports'(beats_taken_o) : '0)
    );
  end

  always_ff @(posedge clk_i) begin
    if (issue) begin
      burst_q <= burst_i[chosen];
      sink_q  <= sink_e'({1'b0, chosen});
      port_q  <= free_port;
    end
    error_o <= 1'b0;
    if (take) begin
      beat_chip_o <= chip + (tag.is_narrow && takes_upper ? chip_address_t'(BusBytes) : '0);
      beat_mask_o <= mask;
      for (int i = 0; i < Ports; i++) begin
        // What comes with an error is undefined, and must not pass for a page-table entry.
        beat_data_o[8*BusBytes*i+:8*BusBytes] <= beats[i].data & {8 * BusBytes{!beats[i].error}};
        if (beats[i].error) error_o <= 1'b1;
      end
      beat_ends_command_o <= tag.ends_command && last && completes;
      beat_is_signed_o <= tag.is_signed;
      beat_halves_o <= tag.halves;
      beat_zero_point_o <= tag.zero_point;
      lower_taken_q <= !completes;
    end

    record_q <= issue;
    if (issue && chosen[1]) weights_turn_q <= chosen != 2'(SinkWeights);
    if (issue != closes) open_q <= issue ? open_q + 1'b1 : open_q - 1'b1;
    if (advance) beat_valid_o <= take ? 6'd1 << tag.sink : '0;

    if (!rst_ni) {record_q, weights_turn_q, open_q, beat_valid_o, error_o, lower_taken_q} <= '0;
  end
endmodule
