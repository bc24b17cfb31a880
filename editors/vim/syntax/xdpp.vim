" Vim syntax for xdpp policies. tests/lsp/test_syntax_files.py holds the words complete.

if exists("b:current_syntax")
  finish
endif

syntax case ignore
syntax iskeyword @,48-57,_,-,.

syntax keyword xdppStatement assert default dynamic include notrack test track
syntax keyword xdppStatement let rule set nextgroup=xdppName skipwhite
syntax keyword xdppAction pass drop count ban admit syncookie synproxy steer redirect balance
syntax keyword xdppAction forward
syntax keyword xdppOperator and or not in has except
" `syntax keyword` would take this word for an option.
syntax match xdppOperator /\<contains\>/
syntax keyword xdppKeyword add always at burst by code cpus cut field file first flow for from hex
syntax keyword xdppKeyword hold if ipip later lenient log mask min mss nocase options over per
syntax keyword xdppKeyword port ports queue replies sample size times turn type under via vxlan
syntax keyword xdppKeyword wait where window within wscale
syntax keyword xdppCondition ipv4 ipv6 tcp udp icmp icmp6 fragment syn established reply
syntax keyword xdppField src dst proto ttl dscp length sport dport tcp.flags tcp.mss tcp.window
syntax keyword xdppField payload.length vlan icmp.type icmp.code icmp6.type icmp6.code payload
syntax keyword xdppValue ack address-mask-reply address-mask-request af11 af12 af13 af21 af22 af23
syntax keyword xdppValue af31 af32 af33 af41 af42 af43 ah cs0 cs1 cs2 cs3 cs4 cs5 cs6 cs7 cwr dccp
syntax keyword xdppValue destination-unreachable ece echo-reply echo-request ef egp eigrp esp
syntax keyword xdppValue etherip fin gre icmpv6 igmp info-reply info-request ipcomp ipencap
syntax keyword xdppValue ipv6-icmp ipv6-nonxt l2tp mh mld-listener-done mld-listener-query
syntax keyword xdppValue mld-listener-report mld2-listener-report mpls-in-ip nd-neighbor-advert
syntax keyword xdppValue nd-neighbor-solicit nd-redirect nd-router-advert nd-router-solicit
syntax keyword xdppValue neighbor-advertisement neighbor-solicitation neighbour-advertisement
syntax keyword xdppValue neighbour-solicitation none ospf packet-too-big parameter-problem pim psh
syntax keyword xdppValue router-advertisement router-renumbering router-solicitation rst rsvp sctp
syntax keyword xdppValue source-quench time-exceeded timestamp-reply timestamp-request udplite urg
syntax keyword xdppValue vrrp

" A declared name may be spelled like a keyword.
syntax match xdppName /\a\k*/ contained

syntax match xdppOperator /[=!<>]=\|=>\|[<>=+|]/
syntax match xdppNumber /\v<%(0x\x+|\d+)%(-%(0x\x+|\d+))?>/
syntax match xdppQuantity /\v<%(%(\d+%(ms|s|m|h|d))+|\d+%(byte|gbit|kbit|kbyte|mbit|mbyte))>/
syntax match xdppQuantity /\v\/\s*[smhd]>/
syntax match xdppAddress /\v<\d+%(\.\d+){3}%(-\d+%(\.\d+){3}|\/\d+)?/
syntax match xdppAddress /\v\x*:\x*:[0-9a-f:.]*%(-[0-9a-f:.]+|\/\d+)?/
syntax region xdppString start=/"/ skip=/\\./ end=/"\|$/ contains=xdppEscape
syntax match xdppEscape /\C\\\%(x\x\x\|[\\"nrt]\)/ contained
syntax match xdppComment /#.*/ contains=xdppDirective,@Spell
syntax match xdppDirective /\<xdpp:\s*allow\>/ contained

highlight default link xdppStatement Statement
highlight default link xdppAction Special
highlight default link xdppOperator Operator
highlight default link xdppKeyword Keyword
highlight default link xdppCondition Type
highlight default link xdppField Type
highlight default link xdppValue Constant
highlight default link xdppName Identifier
highlight default link xdppNumber Number
highlight default link xdppQuantity Number
highlight default link xdppAddress Number
highlight default link xdppString String
highlight default link xdppEscape SpecialChar
highlight default link xdppComment Comment
highlight default link xdppDirective SpecialComment

let b:current_syntax = "xdpp"
