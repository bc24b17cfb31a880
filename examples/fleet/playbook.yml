# xdpp compile edge.xdpp -o build && tar -C build -czf build.tgz .
# ansible-playbook -i hosts playbook.yml -e xdpp_build=$PWD/build.tgz -e xdpp_interface=eth0
- name: Apply an xdpp build, and keep it only where a new login still works
  hosts: all
  become: true
  gather_facts: false
  serial: [1, 25%]
  max_fail_percentage: 0
  vars:
    ansible_pipelining: true
    # A host that has locked us out says nothing, so ssh has to notice by itself.
    ansible_ssh_extra_args: -o ServerAliveInterval=5

  tasks:
    - name: Make a folder for the build
      ansible.builtin.tempfile:
        state: directory
        prefix: xdpp-build-
      register: folder
      changed_when: false

    - name: Ship the build
      ansible.builtin.unarchive:
        src: "{{ xdpp_build }}"
        dest: "{{ folder.path }}"
        extra_opts: [--no-same-owner, --no-same-permissions]
      changed_when: false

    - name: Apply it on trial
      ansible.builtin.command:
        argv:
          - xdpp
          - apply
          - "{{ folder.path }}"
          - --dev={{ xdpp_interface }}
          - --confirm={{ xdpp_confirm_within | default('60s') }}
          - --format=json
      register: applied
      changed_when: applied.rc == 0 and (applied.stdout | from_json).changed
      ignore_unreachable: true

    # The connection that is open proves nothing: a policy may pass it, and drop new ones.
    - name: Confirm over a new connection
      ansible.builtin.command:
        argv: [xdpp, confirm, "--dev={{ xdpp_interface }}"]
      vars:
        ansible_ssh_extra_args: -o ServerAliveInterval=5 -S none
      when: applied is reachable
      register: confirmed
      changed_when: false
      ignore_unreachable: true

    # Ansible would only pass over an unreachable host, and go on to lock out the next.
    - name: Stop at a lock-out
      ansible.builtin.fail:
        msg: The build locked us out. The previous policy comes back at the deadline.
      when: applied is unreachable or confirmed is unreachable

    - name: Remove the folder, since xdpp keeps its own copy
      ansible.builtin.file:
        path: "{{ folder.path }}"
        state: absent
      changed_when: false
