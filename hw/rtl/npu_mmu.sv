// SPDX-License-Identifier: MIT
// Translates pages for the fetcher and the three DMA units.
//
// Both table levels share one cache of lines. A miss sends for the line and drops the lookup,
// which its client keeps asking, so one client's miss does not hold up the others. A lookup in
// the last quarter of a line fetches the next line ahead of use, and so does a hint.
module npu_mmu
  import npu_spec_pkg::*;
  import npu_pkg::*;
#(
    parameter int BusBytes = 8,
    parameter int Clients = 4,
    parameter int WritingClient = 3
) (
    input logic   clk_i,
    input logic   rst_ni,
    input frame_t page_table_i,

    input  lookup_t  [Clients-1:0] lookup_i,
    output logic     [Clients-1:0] grant_o,
    output mapping_t               mapping_o,
    output fault_e                 fault_o,
    output logic     [        1:0] fault_client_o,

    // Taken once its line has been sent for, or is known not to exist.
    input  lookup_t hint_i,
    output logic    hint_taken_o,

    output logic   burst_valid_o,
    output burst_t burst_o,
    input  logic   burst_ready_i,

    input logic                  fill_i,
    /* verilator lint_off UNUSEDSIGNAL */
    input logic [          10:0] fill_address_i,
    /* verilator lint_on UNUSEDSIGNAL */
    input logic [8*BusBytes-1:0] fill_data_i
);
  localparam int Lines = 16;
  localparam int EntryBits = $clog2(LineBytes / 4);
  localparam int BeatBits = $clog2(BusBytes);

  typedef logic [$clog2(Lines)-1:0] line_t;
  typedef struct packed {
    logic                               first_level;
    logic [$bits(page_t)-EntryBits-1:0] number;
  } tag_t;
  typedef enum logic [2:0] {
    Choose,
    Match,
    Read,
    Select,
    Decide
  } state_e;

  state_e state_q;
  tag_t tags_q[Lines];
  logic [Lines-1:0] present_q, filled_q;
  line_t victim_q, leaf_line_q, table_line_q, line;
  logic [1:0] client_q, next_client;
  page_t page_q, prefetch_page_q;
  logic prefetching_q, prefetch_wanted_q, hinting_q, leaf_q, table_q, has_leaves_q, filling_q;
  logic [10:BeatBits] fill_row_q;
  logic [Clients-1:0] asking;
  tag_t leaf_tag, table_tag;
  logic [EntryBits-1:0] entry_index;
  logic [8*BusBytes-1:0] entries;
  /* verilator lint_off UNUSEDSIGNAL */
  pte_word_t entry_q;
  /* verilator lint_on UNUSEDSIGNAL */
  logic writing, permitted, may_fetch_q, found, arrived, takes_hint;

  assign leaf_tag = {1'b0, page_q[$bits(page_t)-1:EntryBits]};
  assign table_tag = {1'b1, $bits(leaf_tag.number)'(page_q >> (TableShift + EntryBits))};
  assign entry_index = leaf_q ? page_q[0+:EntryBits] : page_q[TableShift+:EntryBits];
  assign writing = client_q == 2'(WritingClient);
  assign permitted = leaf_q && writing ? entry_q.write : entry_q.read;
  assign found = leaf_q || table_q;
  assign line = leaf_q ? leaf_line_q : table_line_q;
  assign arrived = filled_q[line] ||
                   (filling_q && fill_row_q[10:7] == line &&
                    fill_row_q[6:BeatBits] >= entry_index[EntryBits-1:BeatBits-2]);
  // Hints take turns with the clients, but the line of the first commands goes ahead of them all.
  assign takes_hint = hint_i.valid && has_leaves_q && !hinting_q && !prefetch_wanted_q;
  assign mapping_o = '{page: page_q, frame: entry_q.page};
  assign fault_client_o = client_q;

  always_comb begin
    for (int i = 0; i < Clients; i++) asking[i] = lookup_i[i].valid && !grant_o[i];
    next_client = client_q;
    for (int i = Clients - 1; i > 0; i--) begin
      if (asking[client_q+2'(i)]) next_client = client_q + 2'(i);
    end
  end

  npu_ram #(
      .Cells(1),
      .CellBits(8 * BusBytes),
      .Rows(Lines * LineBytes / BusBytes)
  ) u_lines (
      .clk_i,
      .write_i(fill_i),
      .write_row_i(fill_address_i[10:BeatBits]),
      .write_data_i(fill_data_i),
      .read_i(state_q == Read),
      .read_row_i({line, entry_index[EntryBits-1:BeatBits-2]}),
      .read_data_o(entries)
  );

  always_ff @(posedge clk_i) begin
    grant_o <= '0;
    fault_o <= FaultNone;
    hint_taken_o <= 1'b0;
    if (burst_ready_i) burst_valid_o <= 1'b0;
    if (fill_i) begin
      fill_row_q <= fill_address_i[10:BeatBits];
      filling_q  <= !(&fill_address_i[6:BeatBits]);
      if (&fill_address_i[6:BeatBits]) filled_q[fill_address_i[10:7]] <= 1'b1;
    end

    unique case (state_q)
      Choose: begin
        prefetching_q <= prefetch_wanted_q || takes_hint;
        hinting_q <= takes_hint;
        prefetch_wanted_q <= 1'b0;
        page_q <= prefetch_wanted_q ? prefetch_page_q :
                  takes_hint ? hint_i.page : lookup_i[next_client].page;
        if (!prefetch_wanted_q && !takes_hint) client_q <= next_client;
        if (prefetch_wanted_q || takes_hint || asking != '0) state_q <= Match;
      end
      Match: begin
        automatic line_t leaf_line = '0, table_line = '0;
        automatic logic has_leaf = 1'b0, has_table = 1'b0;
        for (int i = 0; i < Lines; i++) begin
          if (present_q[i] && tags_q[i] == leaf_tag) {has_leaf, leaf_line} |= {1'b1, line_t'(i)};
          if (present_q[i] && tags_q[i] == table_tag) {has_table, table_line} |= {1'b1, line_t'(i)};
        end
        {leaf_q, leaf_line_q} <= {has_leaf, leaf_line};
        {table_q, table_line_q} <= {has_table, table_line};
        state_q <= Read;
      end
      Read: begin
        hint_taken_o <= hinting_q && leaf_q;
        state_q <= found && !arrived ? Choose : Select;
      end
      Select: begin
        entry_q <= found ? entries[32*entry_index[BeatBits-3:0]+:32]
                           : pte_word_t'{page: page_table_i, read: 1'b1, default: '0};
        may_fetch_q <= !burst_valid_o && (!present_q[victim_q] || filled_q[victim_q]);
        state_q <= Decide;
      end
      Decide: begin
        if (!permitted) begin
          hint_taken_o <= hinting_q && !leaf_q;
          if (!prefetching_q) fault_o <= writing ? FaultWrite : FaultRead;
        end else if (leaf_q) begin
          grant_o[client_q] <= !prefetching_q;
          prefetch_wanted_q <= !prefetching_q && &page_q[EntryBits-1-:2];
          prefetch_page_q   <= page_q + page_t'(1 << EntryBits);
        end else if (may_fetch_q) begin
          automatic tag_t tag = found ? leaf_tag : table_tag;
          burst_valid_o <= 1'b1;
          burst_o <= '{
              address: {entry_q.page, tag.number[TableShift-EntryBits-1:0], 7'b0},
              bytes_last: 8'(LineBytes - 1),
              chip: chip_address_t'({victim_q, 7'b0}),
              default: '0
          };
          tags_q[victim_q] <= tag;
          present_q[victim_q] <= 1'b1;
          filled_q[victim_q] <= 1'b0;
          victim_q <= victim_q + 1'b1;
          hint_taken_o <= hinting_q && found;
          if (found) has_leaves_q <= 1'b1;
        end
        state_q <= Choose;
      end
      default: state_q <= Choose;
    endcase

    if (!rst_ni) begin
      state_q <= Choose;
      present_q <= '0;
      victim_q <= '0;
      client_q <= '0;
      {prefetch_wanted_q, hinting_q, has_leaves_q, filling_q} <= '0;
      burst_valid_o <= 1'b0;
      grant_o <= '0;
      fault_o <= FaultNone;
    end
  end
endmodule
