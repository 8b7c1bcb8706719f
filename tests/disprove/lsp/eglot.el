;;; A user's first session with Eglot, in a project that holds month.c.  -*- lexical-binding: t -*-

;; Before Emacs 29, Eglot is a package.
(package-initialize)
(require 'eglot)

;; A loaded machine is slow to answer.
(setq eglot-connect-timeout 180
      eglot-sync-connect t
      jsonrpc-default-request-timeout 180)

(defun wait-until (awaited is-so)
  (let ((deadline (+ (float-time) 180)))
    (while (not (funcall is-so))
      (when (> (float-time) deadline)
        (error "It never happened that %s" awaited))
      (accept-process-output nil 0.05))))

(defun go-to (text)
  (goto-char (point-min))
  (search-forward text)
  (goto-char (match-beginning 0)))

(defun underlined ()
  "The text under each diagnostic.  Flymake starts when Emacs is idle, which in a batch it never is."
  (flymake-start)
  (mapcar (lambda (diagnostic)
            (buffer-substring-no-properties (flymake-diagnostic-beg diagnostic) (flymake-diagnostic-end diagnostic)))
          (flymake-diagnostics)))

(defun wait-for-hover (words)
  (let ((shown ""))
    (wait-until (format "the hover says %s" words)
                (lambda ()
                  (or (string-search words shown)
                      (ignore (eglot-hover-eldoc-function (lambda (text &rest _) (setq shown (or text ""))))))))))

(find-file "month.c")
(call-interactively #'eglot)

(wait-until "the failure is underlined" (lambda () (equal (underlined) '("days[month]"))))
(go-to "days[month]")
(wait-for-hover "int month = 12")

;; These stand for the user, who asks by a key, picks the action from a list and agrees to its edit.
(cl-letf ((last-nonmenu-event ?a)
          (completing-read-function
           (lambda (_prompt choices &rest _) (car (assoc "Add failing input to a test" choices))))
          ((symbol-function 'y-or-n-p) #'always))
  (save-window-excursion
    (call-interactively #'eglot-code-actions)
    (wait-until "the test is written" (lambda () (get-buffer "month_test.c")))))
(save-some-buffers t)

(switch-to-buffer "month.c")
(go-to "month];")
(forward-word)
(insert " - 1")
(save-buffer)
(go-to "days_in")
(wait-for-hover ": proved")
(wait-until "the underline goes" (lambda () (null (underlined))))

(eglot-shutdown (eglot-current-server) nil 180)
